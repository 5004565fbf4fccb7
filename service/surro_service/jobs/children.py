"""Child processes that are restarted when they end, and never outlive their parent.

They are forked, which saves each the start of Python and of pydantic. So the parent has no threads and no
connections, and imports nothing heavy.
"""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Thread

import psutil

from surro.errors import SurroError

TICK_SECONDS = 0.1
STOP_SECONDS = 8
STALLED_TICKS = 100  # about 10 s
LONGEST_PAUSE_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass
class Child:
    role: str
    run: Callable[[], object]
    niceness: int = 0
    once: bool = False
    """Not restarted; and if it fails, the rest are stopped."""
    process: BaseProcess | None = None
    due: float = 0.0
    pause: float = 0.0
    stalled_ticks: int = 0


def supervise(children: Sequence[Child], tidy: Callable[[], None]) -> bool:
    """Until SIGTERM or SIGINT, or until a child that runs once fails, which returns False."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _: signals.append(number))
    parent_pipe = os.pipe()
    try:
        while not signals:
            for child in children:
                if child.process is None and time.monotonic() >= child.due:
                    _start(child, parent_pipe)
                elif child.process and (code := _exit_code(child, child.process)) is not None:
                    if child.once and code:
                        return False
                    _schedule(child, code)
                    tidy()
            time.sleep(TICK_SECONDS)
        log.info("Stopping")
        return True
    finally:
        _stop([child.process for child in children if child.process])
        tidy()


def _start(child: Child, parent_pipe: tuple[int, int]) -> None:
    child.process = multiprocessing.get_context("fork").Process(target=_live, args=(child, parent_pipe))
    child.due, child.stalled_ticks = time.monotonic(), 0
    child.process.start()


def _live(child: Child, parent_pipe: tuple[int, int]) -> None:
    os.setpgid(0, 0)  # its own children can then be ended with it, and Ctrl-C reaches only the supervisor
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.nice(child.niceness)
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"surro-{child.role}")  # the name that ps and top show, on Linux
    os.close(parent_pipe[1])
    Thread(target=_die_with_parent, args=(parent_pipe[0],), daemon=True).start()
    try:
        child.run()
    except Exception as error:
        log.error("A process failed: %s", error, exc_info=not isinstance(error, SurroError), extra={"role": child.role})
        os._exit(1)


def _die_with_parent(parent_pipe: int) -> None:
    os.read(parent_pipe, 1)
    os.killpg(0, signal.SIGKILL)


def _exit_code(child: Child, process: BaseProcess) -> int | None:
    """None while it runs. One that stays suspended is killed, since it may hold a job or SQLite's write lock."""
    if process.is_alive():
        suspended = psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
        child.stalled_ticks = child.stalled_ticks + 1 if suspended else 0
        if child.stalled_ticks < STALLED_TICKS:
            return None
        log.warning("A process has stalled", extra={"role": child.role, "child": process.pid})
    pid, code = process.pid, _end(process)
    child.process = None
    if not child.once:
        how = f"by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with status {code}"
        log.warning("A process ended %s, and is restarted", how, extra={"role": child.role, "child": pid})
    return code


def _schedule(child: Child, code: int) -> None:
    """One that fails as soon as it starts is tried ever less often."""
    failed_early = code > 0 and time.monotonic() - child.due < LONGEST_PAUSE_SECONDS
    child.pause = min(2 * child.pause + 0.25, LONGEST_PAUSE_SECONDS) if failed_early else 0.0
    child.due = float("inf") if child.once else time.monotonic() + child.pause


def _stop(processes: Sequence[BaseProcess]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.terminate()
    while time.monotonic() < deadline and any(process.is_alive() for process in processes):
        time.sleep(TICK_SECONDS)
    for process in processes:
        _end(process)


def _end(process: BaseProcess) -> int:
    """Kills what is left of the process and its group, and returns its exit code."""
    assert process.pid
    process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.join()
    code = process.exitcode or 0
    process.close()
    return code
