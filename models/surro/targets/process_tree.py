"""Ending a child together with the programs that it started. It is also run as a command, once the parent has died."""

import os
import signal
import sys
from contextlib import suppress

import psutil


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def end(group: int, others: list[psutil.Process]) -> None:
    """Kill a process group, and the descendants of its leader, since some programs leave the group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for process in others:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    end(leader := int(sys.argv[1]), descendants(leader))
