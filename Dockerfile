# See docs/docker.md. The base needs Python 3.11 or later, with venv.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim
FROM ${BASE_IMAGE}

# PyPI's torch would bring several GB of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/surro/bin:$PATH
WORKDIR /opt/surro/source

# The dependencies have a layer of their own, which a change to the code leaves alone.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/surro \
    && /opt/surro/bin/pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" --requirement constraints.txt \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >requirements.txt \
    && /opt/surro/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt \
    && torch=$(echo /opt/surro/lib/python3*/site-packages/torch) \
    && rm -rf "$torch/include" "$torch/test" "$torch"/bin/test_* "$torch"/../scipy/*/tests \
    && useradd --uid 10001 --user-group --create-home surro \
    && install --directory --owner surro --group surro --mode 700 /data

COPY README.md ./
COPY models models
COPY service service
RUN pip install --no-cache-dir --no-deps .

# Other machines can reach 0.0.0.0, so a key is needed: SURRO_API_KEY, or else one made at first start.
ENV SURRO_HOST=0.0.0.0 SURRO_PORT=8000 SURRO_DATA_DIR=/data SURRO_GENERATE_KEY=true
USER 10001:10001
WORKDIR /home/surro
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python3", "-I", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SURRO_PORT'])); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["surro", "serve"]
