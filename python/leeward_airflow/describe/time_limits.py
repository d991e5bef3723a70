"""The limits on a wait that Leeward's scheduler carries out."""

from __future__ import annotations

from typing import Any

from .expressions import milliseconds
from .findings import Findings, present

Step = dict[str, Any]

_LEAST_MS = 1000


def sensor_limits(task: Any, findings: Findings) -> Step:
    # With a timeout of 0, Airflow looks once.
    timeout = max(milliseconds(task.timeout) or 0, _LEAST_MS)
    # That of a sensor which reschedules is for each look, and Leeward's take no time.
    of_a_try = None if task.mode == "reschedule" else milliseconds(task.execution_timeout)
    if not of_a_try or of_a_try >= timeout:
        return present(timeoutMs=timeout, onTimeout="skip" if is_soft(task) else "fail")
    if task.retries:
        findings.differ("retries has no effect: it fails for good at its execution_timeout. Use timeout instead.")
    return present(timeoutMs=of_a_try, onTimeout="fail")


def is_soft(task: Any) -> bool:
    return bool(task.soft_fail or task.never_fail)
