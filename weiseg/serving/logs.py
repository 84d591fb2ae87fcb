"""Logs as one JSON object a line. Fields come from `extra`, and the request id from the call in hand."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from weiseg.errors import WeisegError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = describe(error)
            if not isinstance(error, WeisegError):
                frames = traceback.extract_tb(error.__traceback__)
                entry["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps({name: value for name, value in entry.items() if value is not None}, default=str)


def describe(error: BaseException) -> str:
    """What can be said of an error. The text of a foreign one may quote a post or a password."""
    if isinstance(error, WeisegError):
        return str(error)
    return (isinstance(error, OSError) and error.strerror) or type(error).__name__


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Other libraries stay at warning: below that they print what they send.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("weiseg").setLevel(level.upper())
