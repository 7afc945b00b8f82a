"""Logs as lines of JSON. They say what happened, and never to whom."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from medgate.errors import unforeseen

# Any other library's message may quote a request, a record or a model's reply.
_QUOTED = ("medgate.", "uvicorn.error")

CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonLines"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"medgate": {"level": "INFO"}, "uvicorn.error": {"level": "INFO"}},
}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
        }
        if record.name.startswith(_QUOTED):
            line |= {"message": record.getMessage().strip(), **getattr(record, "fields", {})}
        else:
            line["message"] = f"A library's message is withheld: {record.filename}:{record.lineno}."
        if record.exc_info and record.exc_info[1]:
            line["error"] = unforeseen(record.exc_info[1])
        return json.dumps(line)
