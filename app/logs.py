"""Logs: lines of JSON, or plain text on a terminal."""

import logging
import sys
from contextvars import ContextVar

from pythonjsonlogger.orjson import OrjsonFormatter

from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def _with_request_id(record: logging.LogRecord) -> bool:
    if id_ := request_id.get():
        record.request_id = id_
    return True


def configure_logs(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_with_request_id)
    if (settings.log_format or ("text" if sys.stderr.isatty() else "json")) == "text":
        form = "%(levelname)-8s %(message)s %(request_id)s"
        handler.setFormatter(logging.Formatter(form, defaults={"request_id": ""}))
    else:
        handler.setFormatter(
            OrjsonFormatter(
                ["levelname", "message", "process"],
                rename_fields={"levelname": "level"},
                reserved_attrs=[*vars(logging.makeLogRecord({})), "color_message"],
                timestamp="time",
            )
        )
    for name in ("likewise", "uvicorn"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
