"""How many processes this machine, or this container, has room for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

API_BYTES = 256 << 20
WORKER_BYTES = 1 << 30
MOST = 8  # of each kind, unless asked for: an idle worker still holds torch in memory


@dataclass(frozen=True)
class Capacity:
    cores: int
    memory: int  # bytes

    @classmethod
    def find(cls, cgroup: Path = Path("/sys/fs/cgroup")) -> Self:
        cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
        match _limits(cgroup, "cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
            case [quota, period]:
                cores.append(max(1, round(quota / period)))
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return cls(min(cores), min([physical, *_limits(cgroup, "memory.max", "memory/memory.limit_in_bytes")]))

    def api_processes(self) -> int:
        return max(1, min(self.cores, MOST, self.memory // (API_BYTES + WORKER_BYTES)))

    def workers(self, api_processes: int) -> int:
        return max(1, min(self.cores, MOST, (self.memory - api_processes * API_BYTES) // WORKER_BYTES))


def _limits(cgroup: Path, *names: str) -> list[int]:
    """The numbers in the files that exist, of cgroup v2 or v1. No limit is "max" or -1, and gives none."""
    files = [cgroup / name for name in names]
    return [int(word) for file in files if file.exists() for word in file.read_text().split() if word.isdigit()]
