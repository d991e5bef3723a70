"""What a function that Leeward calls may use. Leeward provides this module, so nothing is installed."""

from ._connection import Connection, connection
from ._context import Context, context

__all__ = ["Connection", "Context", "Fail", "NotReady", "Skip", "connection", "context"]


class Skip(Exception):
    """Raise it to end the task as skipped."""


class NotReady(Exception):
    """Raise it to have a sensor check again after its interval."""


class Fail(Exception):
    """Raise it to fail the task, whatever retries it has left."""
