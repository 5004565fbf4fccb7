"""Mixed traffic for an hour: do memory and file handles stay flat?

python -m benchmarks.soak [MINUTES]
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil

from tests.service.servers import Server
from tests.service.traffic import Traffic

PAUSES = {"predict": 0.1, "poll": 2, "browse": 15, "formula": 30, "upload": 90, "export": 120, "cancel": 120}
PERIODS = 6


def main(minutes: float = 60) -> None:
    readings = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        server.wait_for_log("A worker is ready")
        processes = {"supervisor": psutil.Process(server.process.pid)}
        processes |= {role: server.children(role)[0] for role in ("api", "worker")}
        with Traffic(server.url, 0, PAUSES) as traffic:
            began = time.monotonic()
            while (share := (time.monotonic() - began) / (60 * minutes)) < 1:
                for role, process in processes.items():  # one that was restarted raises here
                    for measure, value in {
                        "MiB": process.memory_info().rss / 2**20,
                        "files": process.num_fds(),
                    }.items():
                        readings[role, measure, int(share * PERIODS)].append(value)
                time.sleep(5)
        warnings = [event for event in server.events() if event["level"] != "info"]
    print(f"Medians of each {minutes / PERIODS:g} minutes")
    for role in processes:
        for measure in ("MiB", "files"):
            medians = (statistics.median(readings[role, measure, period]) for period in range(PERIODS))
            print(f"{role:>10} {measure:5}", *(f"{median:7.1f}" for median in medians))
    print(dict(traffic.counts), f"{len(traffic.published)} versions published")
    print("Surprises:", traffic.surprises, "Warnings:", warnings)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
