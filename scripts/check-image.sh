#!/usr/bin/env bash
# Builds the image with buildah, runs it, trains, predicts, restarts it on the same volume and predicts again.
#
#   sudo scripts/check-image.sh [--debootstrap] [OPTIONS FOR buildah build]
#
# --debootstrap makes the base from Debian's packages, for a machine that reaches no image registry.
# Images and containers are kept in a temporary folder, which is removed at the end.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
runner=
trap 'if [ -n "$runner" ]; then kill "$runner" && wait "$runner" || true; fi; rm -rf --one-file-system "$work"' EXIT
buildah=(buildah --root "$work/images" --runroot "$work/state" --storage-driver vfs)
port=$(python3 -c "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])")

check() {
  local claim=$1
  shift
  "$@" || { echo "FAILED: $claim"; cat "$work/log"; exit 1; } >&2
  echo "ok: $claim"
}

make_base() {
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$work/base" >/dev/null
  rm -r "$work"/base/var/cache/apt/archives/*.deb "$work"/base/var/lib/apt/lists/*
  "${buildah[@]}" from --name base scratch
  "${buildah[@]}" add --quiet base "$work/base" /
  "${buildah[@]}" config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin base
  "${buildah[@]}" commit --quiet --rm base localhost/base
}

# The words of a command that the image declares, one a line.
declared() { "${buildah[@]}" inspect --type image --format "{{range .Docker.Config.$1}}{{println .}}{{end}}" surro; }
ask() { curl --silent --noproxy '*' --header "Authorization: Bearer $key" "127.0.0.1:$port$1" "${@:2}"; }
holds() { python3 -c "import json, sys; answer = json.loads(sys.argv[1]); sys.exit(not ($2))" "$1"; }

# A new container each time, so that only the volume carries over.
start() {
  container=$("${buildah[@]}" from --pull-never surro)
  if [ ! -e "$work/volume" ]; then # as Docker fills a new volume
    cp --archive "$("${buildah[@]}" mount "$container")/data" "$work/volume"
  fi
  "${buildah[@]}" config --volume /data- "$container" # or buildah may mount an anonymous volume over ours
  inside=("${buildah[@]}" run --isolation chroot --env "SURRO_PORT=$port" --volume "$work/volume:/data" "$container" --)
  "${inside[@]}" "${command[@]}" </dev/null >>"$work/log" 2>&1 &
  runner=$!
  check "the health check passes" healthy
  key=$("${inside[@]}" cat /data/api_key)
}

healthy() {
  for _ in {1..90}; do
    sleep 2
    if "${inside[@]}" "${health_check[@]}" 2>/dev/null; then return; fi
  done
  return 1
}

# As `docker stop` does, this signals the container's first process alone.
stop() {
  local process=$runner
  until [ "$(cat "/proc/$process/comm")" = surro ]; do process=$(pgrep --oldest --parent "$process"); done
  check "it does not run as root" test "$(stat --format %u "/proc/$process")" -ne 0
  kill -TERM "$process"
  process=$runner runner=
  check "SIGTERM ends it with status 0" wait "$process"
  "${buildah[@]}" rm "$container" >/dev/null
}

if [ "${1:-}" = --debootstrap ]; then
  make_base
  set -- --pull-never --build-arg BASE_IMAGE=localhost/base "${@:2}"
fi
"${buildah[@]}" build --isolation chroot --format docker --tag surro "$@" .
mapfile -t command < <(declared Cmd | grep .)
mapfile -t health_check < <(declared Healthcheck.Test | grep . | tail -n +2)
question='{"model": "sine_ratio", "inputs": [[0, 0]]}'

start
check "only its owner can read the key" test "$(stat --format %a "$work/volume/api_key")" = 600
check "a wrong key is refused" holds "$(key=wrong ask /models)" "answer['status'] == 401"
check "it trains" holds "$(ask '/train?wait=600' --json '{"target": "sine_ratio"}')" "answer['status'] == 'succeeded'"
first_key=$key first_answer=$(ask /predict --json "$question")
check "it predicts 2/7" holds "$first_answer" "abs(answer['outputs'][0][0] - 2 / 7) < 1e-3"
check "it reads a table" holds "$(printf 'x,y\n1,3\n5,4\n2,9\n' | ask /targets/upload -F name=t -F outputs=y -F file=@-)" \
  "answer['rows'] == 3"
for format in torchscript onnx c; do
  check "it exports $format" ask "/models/sine_ratio/versions/1/file?format=$format" --fail --output /dev/null
done
check "it serves the dashboard" ask / --fail --output /dev/null
stop

start
check "the key is the same after a restart" test "$key" = "$first_key"
check "the answer is the same after a restart" test "$(ask /predict --json "$question")" = "$first_answer"
stop

check "the log says how to read the key" grep --quiet "cat /data/api_key" "$work/log"
check "the log does not hold the key" test "$(grep --count "$key" "$work/log")" = 0
"${buildah[@]}" images
