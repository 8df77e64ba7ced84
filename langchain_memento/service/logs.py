"""Sets up a log that cannot quote a user's text or a token."""

import logging
import traceback
from typing import Any

# These libraries are known to keep what a client sent out of their messages.
_TRUSTED = ("langchain_memento", "uvicorn")


class WithoutText(logging.Formatter):
    """Gives the type and the frames of an exception, but not its message."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] in _TRUSTED:
            message = record.getMessage()
        else:
            message = f"reported at {record.pathname}:{record.lineno}"
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"]
        error = record.exc_info[1] if record.exc_info else None
        while error is not None:
            lines.append(f"{type(error).__name__}, raised at")
            lines += (frame.rstrip() for frame in traceback.format_tb(error.__traceback__))
            error = error.__cause__
        return "\n".join(lines)


def settings() -> dict[str, Any]:
    """Returns the settings for `logging.config.dictConfig`. The log goes to standard error."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"plain": {"()": WithoutText}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"langchain_memento.service": {"level": "INFO"}},
    }
