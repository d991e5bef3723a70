"""Makes Airflow's log plain text on standard output, without the secrets that Airflow has been told to mask."""

from __future__ import annotations

import sys
from typing import Any, TextIO

import structlog
from airflow.sdk._shared.logging import configure_logging
from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.configuration import conf
from airflow.sdk.log import mask_logs

log = structlog.get_logger("task")

# The runner's own bookkeeping. A failure's traceback is printed once, as the step ends.
QUIET = frozenset(
    {
        "::group::Post Execute",
        "::endgroup::",
        "Pushing xcom",
        "Task failed with exception",
    }
)


def masked(text: str) -> str:
    return str(redact(text))


class MaskedStream:
    """Masks what a task prints, as Airflow's supervisor would."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(masked(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class StandardOutput:
    """Whatever `sys.stdout` is at the time of each line, since the log is set up before a step is given its own."""

    encoding = "utf-8"

    def write(self, text: str) -> int:
        return sys.stdout.write(text)

    def flush(self) -> None:
        sys.stdout.flush()


def without_bookkeeping(_logger: object, _method: str, event: dict[str, Any]) -> dict[str, Any]:
    message = event.get("event")
    if event.get("logger") == "task" and "_record" not in event and isinstance(message, str) and message in QUIET:
        raise structlog.DropEvent
    return event


def configure() -> None:
    # Leeward gives each line its time.
    configure_logging(
        log_level=conf.get("logging", "logging_level"),
        namespace_log_levels=conf.get("logging", "namespace_levels", fallback=None),
        log_format="%(levelname)s - %(message)s",
        colors=False,
        output=StandardOutput(),
        extra_processors=(without_bookkeeping, mask_logs),
    )


def mask_printing() -> None:
    sys.stdout, sys.stderr = MaskedStream(sys.stdout), MaskedStream(sys.stderr)
