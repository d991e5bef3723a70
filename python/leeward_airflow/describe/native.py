"""The operators that Leeward's scheduler carries out itself, so that they start no container."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from .arguments import check_operator_arguments
from .expressions import (
    UntranslatableError,
    call,
    literal,
    milliseconds,
    run_field,
    schedule_zone,
    time_of,
    zone_name,
)
from .findings import Findings, present
from .other_dags import describe_trigger, describe_wait_for
from .time_limits import Step, sensor_limits

_ON_SUCCESS = ("on_execute_callback", "on_success_callback", "_pre_execute_hook", "_post_execute_hook")
_ON_OTHER_ENDINGS = ("on_failure_callback", "on_retry_callback", "on_skipped_callback", "email")
_BEHAVIOUR = {"execute", "poke", "pre_execute", "post_execute", "choose_branch", "execute_complete"}


def operator_names(operator: type) -> list[str]:
    """Those of Airflow's own classes that it extends, nearest first."""
    return [each.__name__ for each in operator.__mro__ if each.__module__.startswith("airflow.")]


def native_step(task: Any, findings: Findings, is_fixed: bool) -> Step | None:
    """None for a task that needs its own operator to run."""
    operator = getattr(task, "operator_class", type(task))
    name = next((name for name in operator_names(operator) if name in _STEPS or name in _OTHER_DAGS), None)
    if name is None:
        return None
    subclasses = operator.__mro__[: [each.__name__ for each in operator.__mro__].index(name)]
    is_changed = any(
        _BEHAVIOUR & vars(each).keys() for each in subclasses if ".providers.standard." not in each.__module__
    )
    hooks = [hook for hook in (*_ON_SUCCESS, *_ON_OTHER_ENDINGS) if _has_hook(task, hook)]

    if name in _STEPS:
        # Only a sensor can end in any way but success.
        needs_hooks = any(hook in _ON_SUCCESS or "Sensor" in name for hook in hooks)
        may_move = not is_fixed and name in ("TimeSensor", "DateTimeSensor")
        if is_changed or needs_hooks or may_move or (task.is_mapped and name != "EmptyOperator"):
            return None
        try:
            step = _STEPS[name](task, findings)
        except UntranslatableError:
            return None
        check_operator_arguments(task, findings)
        return step

    if is_changed:
        findings.refuse(f"Leeward's scheduler carries out {name} itself, so a subclass cannot change what it does.")
        return {"type": "join"}
    if hooks:
        named = ", ".join(hook.strip("_").removesuffix("_hook") for hook in hooks)
        findings.differ(f"Leeward's scheduler carries it out, so these do not run for it: {named}. Use an alert.")
    try:
        return _OTHER_DAGS[name](task, findings, is_fixed)
    except UntranslatableError as error:
        findings.refuse(f"Leeward's scheduler carries out {name} itself, so {error} must be a fixed value.")
        return {"type": "join"}


def sends_email(task: Any) -> bool:
    return bool(task.email and (task.email_on_failure or (task.email_on_retry and task.retries)))


def _has_hook(task: Any, hook: str) -> bool:
    return sends_email(task) if hook == "email" else bool(getattr(task, hook, None))


def _duration(value: object) -> timedelta:
    if isinstance(value, (timedelta, int)):
        return value if isinstance(value, timedelta) else timedelta(minutes=value)
    raise UntranslatableError


def _limits_of_a_moment(task: Any, findings: Findings) -> Step:
    """Deferred, these sensors give their trigger no timeout, and so wait however long it takes."""
    if getattr(task, "deferrable", False) or "DateTimeSensorAsync" in operator_names(type(task)):
        return present(timeoutMs=milliseconds(task.execution_timeout))
    return sensor_limits(task, findings)


def _time_of_day(task: Any, findings: Findings) -> Step:
    dag = task.dag
    time = task.target_datetime.astimezone(dag.timezone)
    if schedule_zone(dag) != zone_name(dag.timezone):
        raise UntranslatableError
    return {"type": "wait", "timeOfDay": time.strftime("%H:%M:%S"), **_limits_of_a_moment(task, findings)}


def _date_time(task: Any, findings: Findings) -> Step:
    return {"type": "wait", "until": time_of(task.target_time, task), **_limits_of_a_moment(task, findings)}


def _time_delta(task: Any, findings: Findings) -> Step:
    until = call("addSeconds", run_field("intervalEnd"), literal(_duration(task.delta).total_seconds()))
    return {"type": "wait", "until": until, **sensor_limits(task, findings)}


def _marker(task: Any, findings: Findings) -> Step:
    findings.differ(f'Clearing it does not clear "{task.external_task_id}" in the DAG "{task.external_dag_id}".')
    return {"type": "join"}


_STEPS: dict[str, Callable[[Any, Findings], Step]] = {
    "EmptyOperator": lambda *_: {"type": "join"},
    "ExternalTaskMarker": _marker,
    "LatestOnlyOperator": lambda *_: {"type": "latestOnly"},
    "TimeSensor": _time_of_day,
    "DateTimeSensor": _date_time,
    "TimeDeltaSensor": _time_delta,
    "WaitSensor": lambda task, _: present(
        type="wait", forMs=milliseconds(_duration(task.time_to_wait)), timeoutMs=milliseconds(task.execution_timeout)
    ),
}
_OTHER_DAGS = {"TriggerDagRunOperator": describe_trigger, "ExternalTaskSensor": describe_wait_for}
