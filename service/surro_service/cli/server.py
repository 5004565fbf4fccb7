"""The commands that run where the data is kept: `serve`, `worker`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from surro.errors import SurroError
from surro_service.cli.display import say, show_json, some
from surro_service.cli.options import Json, given

if TYPE_CHECKING:
    from surro_service.settings import ServiceSettings
    from surro_service.store.copying import Copied

DataDir = Annotated[Path | None, Option(metavar="DIR", help="Where state is kept. Default: the user's data folder.")]
Targets = Annotated[list[Path] | None, Option(metavar="FILE.py", help="A file of Python targets; may be repeated.")]
Workers = Annotated[int | None, Option(metavar="N", help="Jobs that train at once. Default: what the machine allows.")]


def serve(
    host: Annotated[str | None, Option(metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(metavar="N", help="Default: 8000.")] = None,
    data_dir: DataDir = None,
    targets: Targets = None,
    api_processes: Annotated[int | None, Option(metavar="N", help="Default: what the machine allows.")] = None,
    workers: Workers = None,
) -> None:
    """Run the API, the dashboard and the training workers.

    \b
    Examples:
      surro serve
      surro serve --targets simulators.py --data-dir ./surro-data
      SURRO_API_KEY=... surro serve --host 0.0.0.0

    Each option is also a variable, such as SURRO_DATA_DIR.
    """
    from surro_service.jobs import supervisor

    supervisor.serve(
        _settings(
            host=host, port=port, data_dir=data_dir, targets=targets, api_processes=api_processes, workers=workers
        )
    )


def worker(data_dir: DataDir = None, targets: Targets = None, workers: Workers = None) -> None:
    """Run training workers alone, on any machine.

    \b
    Example:
      SURRO_DATABASE_URL=postgresql://... SURRO_STORAGE_URL=s3://... surro worker
    """
    from surro_service.jobs import supervisor

    supervisor.work(_settings(data_dir=data_dir, targets=targets, workers=workers))


def backup(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")],
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Copy the installation, as it is now, into a folder.

    \b
    Examples:
      surro backup backups/monday
      surro serve --data-dir backups/monday     (a backup is a data folder)

    The service may be running. SURRO_DATABASE_URL and SURRO_STORAGE_URL apply.
    """
    from surro_service.store import copying

    _report(copying.backup(_settings(data_dir=data_dir), folder), as_json)


def restore(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A data folder or a backup.")],
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Fill an empty installation from a data folder.

    \b
    Examples:
      surro restore backups/monday --data-dir restored
      SURRO_DATABASE_URL=postgresql://... SURRO_STORAGE_URL=s3://... \\
        surro copy ~/.local/share/surro
    """
    from surro_service.store import copying

    _report(copying.copy(folder, _settings(data_dir=data_dir)), as_json)


def _report(copied: "Copied", as_json: bool) -> None:
    if as_json:
        show_json(copied)
    else:
        counts = {"targets": copied.targets, "models": copied.models, "jobs": copied.jobs, "files": copied.files}
        say(f"Copied {', '.join(f'{what}: {count:,}' for what, count in counts.items())}.")
    faults = {"has lost these files": copied.missing_files, "has these files damaged": copied.damaged_files}
    if found := [f"{fault}: {some(keys)}" for fault, keys in faults.items() if keys]:
        raise SurroError(f"All else was copied, but the source {'; and '.join(found)}.")


def _settings(**options: Any) -> "ServiceSettings":
    """An option that is given wins over its SURRO_* variable."""
    from surro_service.settings import ServiceSettings

    return ServiceSettings(**given(**options))
