"""How one installation is run. Each field is also a `SURRO_*` environment variable."""

import os
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SURRO_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True, validate_default=True
    )

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """0 takes any free port."""
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("surro"))
    targets: Annotated[list[Path], NoDecode] = []
    """Python files that define targets. In the variable, separate them as in PATH."""
    api_processes: Annotated[int, Field(ge=1)] | None = None
    workers: Annotated[int, Field(ge=0)] | None = None
    """Both counts default to what the CPU and memory limits allow."""
    worker_niceness: Annotated[int, Field(ge=0, le=19)] = 10
    """How readily training gives way to predictions, and to anything else on the machine."""

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    """A second key, which may only predict and read a model's inputs, outputs, ranges and errors."""
    generate_key: bool = False
    """With no `api_key`, make one at first start and keep it in the data folder."""

    database_url: SecretStr | None = None
    """`postgresql://…`; the default is SQLite in the data folder."""
    storage_url: str | None = None
    """`s3://bucket/prefix`, set up by the usual `AWS_*` variables, or `file:///…`; the default is the data folder."""

    max_queued_jobs: Annotated[int, Field(ge=1)] = 10_000
    max_event_streams: Annotated[int, Field(ge=1)] = 256
    """For each API process."""
    model_cache_mib: Annotated[int, Field(ge=1)] = 64
    """Memory for loaded models in each API process."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal and JSON elsewhere."""

    @field_validator("targets", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.split(os.pathsep) if isinstance(value, str) else value

    @field_validator("targets")
    @classmethod
    def _absolute_files(cls, paths: list[Path]) -> list[Path]:
        return [path.expanduser().resolve() for path in paths]

    @field_validator("data_dir")
    @classmethod
    def _absolute_folder(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    def environment(self) -> dict[str, str]:
        """The variables from which a child process reads these same settings."""
        return {f"SURRO_{name.upper()}": _as_text(value) for name, value in self if value is not None}


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return os.pathsep.join(map(str, value)) if isinstance(value, list) else str(value)
