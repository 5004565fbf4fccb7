# Surro on PostgreSQL and S3, with workers that share no disk with the API. See docs/operations.md.
#
#   printf 'SURRO_API_KEY=%s\nSTORE_PASSWORD=%s\n' "$(openssl rand -hex 32)" "$(openssl rand -hex 32)" > .env
#   docker compose up --build --detach
name: surro

x-surro: &surro
  build: .
  restart: unless-stopped
  depends_on:
    database: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

x-store: &store
  SURRO_DATABASE_URL: postgresql://surro:${STORE_PASSWORD:?put STORE_PASSWORD in .env}@database/surro
  SURRO_STORAGE_URL: s3://surro
  AWS_ENDPOINT_URL: http://files:8333
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: surro
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD}

services:
  api:
    <<: *surro
    environment:
      <<: *store
      SURRO_API_KEY: ${SURRO_API_KEY:?put SURRO_API_KEY in .env}
      SURRO_WORKERS: 0
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *surro
    command: [surro, worker]
    environment:
      <<: *store
      SURRO_WORKERS: 1
    healthcheck: {disable: true} # the image's check asks the API, which a worker does not run
    deploy: {replicas: 2}

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: surro
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=surro]
      interval: 2s
      retries: 30

  files:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment:
      AWS_ACCESS_KEY_ID: surro
      AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD}
    volumes: [files:/data]

  bucket:
    image: chrislusf/seaweedfs:4.18
    depends_on: [files]
    entrypoint: [sh, -c]
    command:
      - until echo s3.bucket.list | weed shell -master=files:9333 | grep -q surro;
        do echo s3.bucket.create -name surro | weed shell -master=files:9333; sleep 1; done

volumes:
  database:
  files:
