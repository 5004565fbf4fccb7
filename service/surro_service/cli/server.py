"""`surro serve` and `surro worker`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from surro_service.cli.options import given

if TYPE_CHECKING:
    from surro_service.settings import ServiceSettings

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
    """Run training workers alone, on any machine that reaches the store.

    \b
    Example:
      SURRO_DATABASE_URL=postgresql://... SURRO_STORAGE_URL=s3://... surro worker
    """
    from surro_service.jobs import supervisor

    supervisor.work(_settings(data_dir=data_dir, targets=targets, workers=workers))


def _settings(**options: Any) -> "ServiceSettings":
    """An option that is given wins over its SURRO_* variable."""
    from surro_service.settings import ServiceSettings

    return ServiceSettings(**given(**options))
