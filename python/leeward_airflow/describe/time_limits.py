"""The limits on a wait that Leeward's scheduler carries out."""

from __future__ import annotations

from typing import Any

from .expressions import milliseconds
from .findings import present

Step = dict[str, Any]


def time_limit(task: Any, timeout: float | None) -> int | None:
    return min(filter(None, [milliseconds(timeout), milliseconds(task.execution_timeout)]), default=None)


def sensor_limits(task: Any) -> Step:
    skips = task.soft_fail or task.never_fail
    return present(timeoutMs=time_limit(task, task.timeout), onTimeout="skip" if skips else "fail")
