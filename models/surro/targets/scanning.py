"""Finding the targets in a file, without running its code in this process."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from surro.targets.child_process import IMPORT_SECONDS, ChildProcess
from surro.targets.definition import Target
from surro.targets.python import Declaration


@dataclass(frozen=True)
class Scan:
    file: Path
    declarations: list[Declaration] = field(default_factory=list)
    traceback: str | None = None  # why the file could not be imported

    @property
    def targets(self) -> list[Target]:
        return [declaration.target for declaration in self.declarations]


def scan(path: Path, on_wait: Callable[[], object] | None = None, timeout: float = IMPORT_SECONDS) -> Scan:
    """A bad file is reported, never raised. `on_wait` is called many times a second, and may raise to cancel."""
    process, deadline, grace = ChildProcess.importing(path), time.monotonic() + timeout, 0.0
    try:
        while not process.ended and time.monotonic() < deadline:
            for kind, content in process.receive():
                if kind == "broken":
                    return Scan(path, traceback=content)
                grace = 0.3
                return Scan(path, [Declaration.model_validate(declared) for declared in content])
            if on_wait:
                on_wait()
            time.sleep(0.02)
        fate = process.ended or f"timed out: it had not finished after {timeout:g} s"
        return Scan(path, traceback=f"The process that imported {path.name} {fate}.")
    finally:
        process.stop(grace)
