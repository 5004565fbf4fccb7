"""Opening a Python target for a job."""

from collections.abc import Callable
from pathlib import Path

from surro.errors import TrainingFailed
from surro.targets.scanning import scan
from surro.targets.simulator import Simulator
from surro_service.settings import ServiceSettings
from surro_service.store.store import Store


def open_simulator(
    name: str, job: str, settings: ServiceSettings, store: Store, on_wait: Callable[[], object]
) -> Simulator:
    """The target as its file defines it now, which may not be as it was when the worker started."""
    broken = ""
    for path in sorted(settings.targets, key=lambda path: not _mentions(path, name)):  # an import can be slow
        found = scan(path, on_wait)
        for declaration in found.declarations:
            if declaration.target.name == name:
                return Simulator.in_file(path, declaration, store.evaluations.of_job(declaration, job))
        broken += f"\n\n{path.name} cannot be imported:\n{found.traceback}" if found.traceback else ""
    raise TrainingFailed(f"No file of targets defines {name!r} any longer.{broken}")


def _mentions(path: Path, name: str) -> bool:
    return path.is_file() and name.encode() in path.read_bytes()
