"""The operators that Leeward's scheduler carries out itself, so that they start no container."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from airflow.sdk.definitions._internal.types import is_arg_set

from .expressions import (
    UntranslatableError,
    call,
    is_template,
    literal,
    milliseconds,
    run_field,
    time_of,
    value_of,
    zone_name,
)
from .findings import Findings, present

Step = dict[str, Any]

_ON_SUCCESS = ("on_execute_callback", "on_success_callback", "_pre_execute_hook", "_post_execute_hook")
_ON_OTHER_ENDINGS = ("on_failure_callback", "on_retry_callback", "on_skipped_callback", "email")
_BEHAVIOUR = {"execute", "poke", "pre_execute", "post_execute", "choose_branch", "execute_complete"}


def operator_names(operator: type) -> list[str]:
    """Those of Airflow's own classes that it extends, nearest first."""
    return [each.__name__ for each in operator.__mro__ if each.__module__.startswith("airflow.")]


def native_step(task: Any, findings: Findings) -> Step | None:
    """None for a task that needs its own operator to run."""
    operator = getattr(task, "operator_class", type(task))
    name = next((name for name in operator_names(operator) if name in _STEPS), None)
    if name is None:
        return None
    subclasses = operator.__mro__[: [each.__name__ for each in operator.__mro__].index(name)]
    is_changed = any(
        _BEHAVIOUR & vars(each).keys() for each in subclasses if ".providers.standard." not in each.__module__
    )
    hooks = [hook for hook in (*_ON_SUCCESS, *_ON_OTHER_ENDINGS) if getattr(task, hook, None)]

    if name not in ("TriggerDagRunOperator", "ExternalTaskSensor"):
        # Only a sensor can end in any way but success.
        needs_hooks = any(hook in _ON_SUCCESS or "Sensor" in name for hook in hooks)
        if is_changed or needs_hooks or (task.is_mapped and name != "EmptyOperator"):
            return None
        try:
            return _STEPS[name](task, findings)
        except UntranslatableError:
            return None

    if is_changed or task.is_mapped:
        what = "be mapped. Write one task for each item" if task.is_mapped else "be overridden. Use the plain operator"
        findings.refuse(f"Leeward's scheduler carries out {name} itself, so it cannot {what}.")
        return {"type": "join"}
    if hooks:
        named = ", ".join(hook.strip("_").removesuffix("_hook") for hook in hooks)
        findings.differ(f"It starts no container, so these do not run for it: {named}. Use an alert.")
    try:
        return _STEPS[name](task, findings)
    except UntranslatableError as error:
        findings.refuse(
            f"Leeward's scheduler carries out {name} itself, and cannot work out {error}. "
            "Use fixed values, params, variables or the run's own dates."
        )
        return {"type": "join"}


def _limit(task: Any, timeout: float | None) -> int | None:
    return min(filter(None, [milliseconds(timeout), milliseconds(task.execution_timeout)]), default=None)


def _sensor_limits(task: Any) -> Step:
    skips = task.soft_fail or task.never_fail
    return present(timeoutMs=_limit(task, task.timeout), onTimeout="skip" if skips else "fail")


def _duration(value: object) -> timedelta:
    if isinstance(value, (timedelta, int)):
        return value if isinstance(value, timedelta) else timedelta(minutes=value)
    raise UntranslatableError


def _time_of_day(task: Any, findings: Findings) -> Step:
    dag = task.dag
    time = task.target_datetime.astimezone(dag.timezone)
    # A fraction of a second shows that the time came from the clock, so the file must be loaded again at each run.
    if time.microsecond or zone_name(getattr(dag.timetable, "timezone", dag.timezone)) != zone_name(dag.timezone):
        raise UntranslatableError
    return {"type": "wait", "timeOfDay": time.strftime("%H:%M:%S"), **_sensor_limits(task)}


def _date_time(task: Any, findings: Findings) -> Step:
    target = task.target_time
    if (isinstance(target, datetime) and target.microsecond) or (not is_template(target) and "." in str(target)):
        raise UntranslatableError
    return {"type": "wait", "until": time_of(target, task.dag), **_sensor_limits(task)}


def _time_delta(task: Any, findings: Findings) -> Step:
    until = call("addSeconds", run_field("intervalEnd"), literal(_duration(task.delta).total_seconds()))
    return {"type": "wait", "until": until, **_sensor_limits(task)}


def _fixed(value: Any) -> str:
    if not isinstance(value, str) or is_template(value):
        raise UntranslatableError(f"the id {value}")
    return value


def _states(states: Any) -> set[str]:
    return {str(getattr(state, "value", state)) for state in states or []}


def _trigger(task: Any, findings: Findings) -> Step:
    waits = bool(task.wait_for_completion)
    dated = is_arg_set(task.logical_date) and task.logical_date is not None
    allowed, failed = _states(task.allowed_states), _states(task.failed_states)
    unsupported = {
        "run_after": is_arg_set(getattr(task, "run_after", None)) and getattr(task, "run_after", None),
        "fail_when_dag_is_paused": task.fail_when_dag_is_paused,
        "skip_when_already_exists": task.skip_when_already_exists and (dated or task.trigger_run_id),
        "allowed_states": waits and allowed not in ({"success"}, {"success", "failed"}),
        "failed_states": waits and failed != {"failed"} and (failed or "failed" not in allowed),
    }
    for name in (name for name, is_set in unsupported.items() if is_set):
        findings.refuse(f"{name} is not supported on a TriggerDagRunOperator. Remove it.")
    if task.trigger_run_id:
        findings.differ("trigger_run_id has no effect: Leeward names the run, and starts one each time.")
    if dated:
        findings.differ("If the other DAG has a run of that date already, this starts another beside it.")
    if getattr(task, "note", None):
        findings.differ("note is not kept with the run that it starts.")
    if waits and failed and task.retries:
        findings.differ("retries has no effect: if the other run fails, so does this task.")
    given = task.conf
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except ValueError:
            raise UntranslatableError(json.dumps(given[:80])) from None
    return present(
        type="trigger",
        dag=_fixed(task.trigger_dag_id),
        params=None if given is None else value_of(given, task.dag),
        logicalDate=time_of(task.logical_date, task.dag) if dated else None,
        wait=waits,
        # Airflow looks for a failed state before an allowed one.
        onFailure="succeed" if waits and not failed else None,
        timeoutMs=_limit(task, None) if waits else None,
    )


def _wait_for(task: Any, findings: Findings) -> Step:
    if task.execution_date_fn:
        findings.refuse("execution_date_fn is Python, which Leeward's scheduler does not run. Use execution_delta.")
    allowed, failed, skipped = (
        _states(each) for each in (task.allowed_states, task.failed_states, task.skipped_states)
    )
    if "success" not in allowed or (allowed | failed | skipped) - {"success", "failed", "upstream_failed", "skipped"}:
        findings.refuse("Leeward waits only for a run or task to end. Allow success, and list only final states.")
    limits = _sensor_limits(task)

    def on(state: str) -> str:
        if state in failed:
            return str(limits["onTimeout"])
        return "succeed" if state in allowed else "skip" if state in skipped else "wait"

    tasks = [_fixed(each) for each in task.external_task_ids or []]
    if (tasks or task.external_task_group_id) and on("failed") != on("upstream_failed"):
        findings.differ("It treats upstream_failed in the other DAG as it does failed.")
    if on("failed") == "fail" and task.retries:
        findings.differ("retries has no effect: it fails as soon as what it waits for does.")
    delta = task.execution_delta
    return present(
        type="waitFor",
        dag=_fixed(task.external_dag_id),
        tasks=tasks,
        group=_fixed(task.external_task_group_id) if task.external_task_group_id else None,
        logicalDate=call("addSeconds", run_field("logicalDate"), literal(-delta.total_seconds())) if delta else None,
        onFailure=on("failed"),
        onSkip=on("skipped"),
        **limits,
    )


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
        type="wait", forMs=milliseconds(_duration(task.time_to_wait)), timeoutMs=_limit(task, None)
    ),
    "TriggerDagRunOperator": _trigger,
    "ExternalTaskSensor": _wait_for,
}
