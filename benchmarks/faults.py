"""Many faults, half on an embedded installation and half on PostgreSQL and S3. It needs root, to mount a small disk.

python -m benchmarks.faults [COUNT [SEED]]
"""

import random
import sys
import tempfile
from pathlib import Path

from tests.service.backends import S3, PostgreSQL, cluster, small_disk
from tests.service.faults import Harness
from tests.service.servers import Server

PROCESS_FAULTS = ["kill_worker"] * 3 + ["kill_api", "stall_worker"] * 2 + ["kill_supervisor", "kill_all", "terminate"]


def main(count: int = 200, seed: int = 0) -> None:
    folder = Path(tempfile.mkdtemp(prefix="surro-faults-"))
    print(f"The services' logs are in {folder}", flush=True)
    with small_disk(folder / "disk", 256) as mounted:
        assert mounted, "a tmpfs could not be mounted"
        with Server(folder / "embedded", data_dir=folder / "disk", workers=2) as server:
            _run("SQLite and a folder", Harness(server, seed), ["fill_disk"] * 3, count // 2)
    with (
        PostgreSQL() as postgresql,
        S3() as s3,
        Server(folder / "cluster", workers=2, **cluster(postgresql, s3)) as server,
    ):
        _run(
            "PostgreSQL and S3",
            Harness(server, seed, postgresql, s3),
            ["kill_database", "kill_database", "kill_file_store"],
            count - count // 2,
        )


def _run(name: str, harness: Harness, own_faults: list[str], count: int) -> None:
    rng, kinds = random.Random(harness.seed), PROCESS_FAULTS + own_faults
    faults = [kind for _ in range(count) for kind in rng.sample(kinds, len(kinds))][:count]
    try:
        print(f"{name}: every check held.", harness.run(faults))
    finally:
        print(dict(harness.done), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
