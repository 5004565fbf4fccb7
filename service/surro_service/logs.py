"""One line on stderr for each event: JSON for collectors, text for a terminal. Fields come from logging's `extra`."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from surro_service.settings import ServiceSettings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
job_id: ContextVar[str | None] = ContextVar("job_id", default=None)

_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def configure(settings: ServiceSettings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json())
    logging.basicConfig(level=max(logging.WARNING, _level(settings)), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("surro_service").setLevel(_level(settings))
    dbos = logging.getLogger("dbos")  # it adds a handler of its own unless it has one
    dbos.handlers, dbos.propagate = [handler], False


def _level(settings: ServiceSettings) -> int:
    return logging.getLevelNamesMapping()[settings.log_level.upper()]


def _fields(record: logging.LogRecord) -> dict[str, object]:
    given = {name: value for name, value in vars(record).items() if name not in _NOT_FIELDS}
    fields = {"request_id": request_id.get(), "job_id": job_id.get(), **given}
    return {name: value for name, value in fields.items() if value is not None}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "logger": record.name,
            "pid": record.process,
            **_fields(record),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = "".join(f"  {name}={json.dumps(value, default=str)}" for name, value in _fields(record).items())
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {record.message}{fields}"
