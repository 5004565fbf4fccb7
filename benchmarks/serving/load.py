"""Load from wrk, on one thread."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

_SCRIPT = """
local requests, turn = {}, 0
function init(files)
  for i, name in ipairs(files) do
    local file = io.open(name, "rb")
    requests[i] = wrk.format("POST", nil, nil, file:read("*a"))
    file:close()
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local errors = {}
  for kind, count in pairs(summary.errors) do
    if count > 0 then table.insert(errors, kind .. " " .. count) end
  end
  print(string.format('{"rate": %f, "median_ms": %f, "p99_ms": %f, "errors": "%s"}',
    1e6 * summary.requests / summary.duration, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    table.concat(errors, ", ")))
end
"""


@dataclass(frozen=True)
class Result:
    rate: float
    median_ms: float
    p99_ms: float


def wrk(
    url: str,
    bodies: Sequence[bytes],
    connections: int,
    seconds: int,
    content_type: str = "application/json",
    keep_alive: bool = True,
) -> Result:
    """Posts the bodies in turn. Any failed request fails the run."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "post.lua").write_text(_SCRIPT)
        files = [str(number) for number in range(len(bodies))]
        for file, body in zip(files, bodies, strict=True):
            (folder / file).write_bytes(body)
        headers = [f"-HContent-Type: {content_type}", *([] if keep_alive else ["-HConnection: close"])]
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-spost.lua", *headers]
        run = subprocess.run(["wrk", *options, url, "--", *files], cwd=folder, check=True, capture_output=True)
    figures = json.loads(run.stdout.splitlines()[-1])
    if errors := figures.pop("errors"):
        raise RuntimeError(f"requests to {url} failed: {errors}")
    return Result(**figures)
