"""Describes the operators that start another DAG or wait for one.

Leeward's scheduler carries them out. If only Python can work out their values, a step does that first.
"""

from __future__ import annotations

import json
from importlib.util import find_spec
from typing import Any

from airflow.sdk.definitions._internal.types import is_arg_set

from .arguments import check_operator_arguments
from .expressions import UntranslatableError, call, is_template, literal, milliseconds, run_field, time_of, value_of
from .findings import Findings, present
from .time_limits import Step, is_soft, sensor_limits


def _fixed(name: str, value: Any) -> str:
    if not isinstance(value, str) or is_template(value):
        raise UntranslatableError(name)
    return value


def _states(states: Any) -> set[str]:
    return {str(getattr(state, "value", state)) for state in states or []}


def _one_item(task: Any, mappable: set[str]) -> Any:
    """The operator itself, or a stand-in for any item of a mapped one. Its mapped arguments are unknown."""
    if not task.is_mapped:
        return task
    given = task.expand_input.value
    rows = given if isinstance(given, list) else [given]
    if not all(isinstance(row, dict) for row in rows):
        raise UntranslatableError("the list of expand_kwargs()")
    names = {name for row in rows for name in row}
    if names - mappable:
        raise UntranslatableError(", ".join(sorted(names - mappable)))
    item = task.unmap(dict.fromkeys(names))
    for name in names:
        setattr(item, name, object())
    return item


def describe_trigger(mapped: Any, findings: Findings, is_fixed: bool) -> Step:
    task = _one_item(mapped, {"conf", "logical_date", "trigger_run_id"})
    check_operator_arguments(task, findings)
    if not isinstance(task.wait_for_completion, (int, type(None))):
        raise UntranslatableError("wait_for_completion")
    waits = bool(task.wait_for_completion)
    dated = is_arg_set(task.logical_date) and task.logical_date is not None
    allowed, failed = _states(task.allowed_states), _states(task.failed_states)
    unsupported = {
        "skip_when_already_exists": task.skip_when_already_exists and (dated or task.trigger_run_id),
        "allowed_states": waits and allowed not in ({"success"}, {"success", "failed"}),
        "failed_states": waits and failed != {"failed"} and (failed or "failed" not in allowed),
    }
    for name in (name for name, is_set in unsupported.items() if is_set):
        findings.refuse(f"{name} is not supported on a TriggerDagRunOperator. Remove it.")
    if dated:
        findings.differ("If the other DAG has a run of that date already, this starts another beside it.")
    if task.openlineage_inject_parent_info and find_spec("airflow.providers.openlineage"):
        findings.differ("openlineage_inject_parent_info has no effect: the other run's conf is only what it is given.")
    if waits and failed and task.retries:
        findings.differ("retries has no effect: if the other run fails, so does this task.")
    try:
        if not is_fixed and (task.conf or dated):
            raise UntranslatableError
        given = json.loads(task.conf) if isinstance(task.conf, str) else task.conf
        values = present(
            params=None if given is None else value_of(given, mapped),
            logicalDate=time_of(task.logical_date, mapped) if dated else None,
        )
    except (UntranslatableError, ValueError):
        values = {"computed": ["params", "logicalDate"] if dated else ["params"]}
    return present(
        type="trigger",
        dag=_fixed("trigger_dag_id", task.trigger_dag_id),
        **values,
        wait=waits,
        # Airflow looks for a failed state before an allowed one.
        onFailure="succeed" if waits and not failed else None,
        timeoutMs=milliseconds(task.execution_timeout) if waits else None,
    )


def describe_wait_for(mapped: Any, findings: Findings, is_fixed: bool) -> Step:
    task = _one_item(mapped, {"execution_delta"})
    check_operator_arguments(task, findings)
    if task.execution_date_fn:
        findings.differ("execution_date_fn must give one date. If it gives several, the task fails.")
    allowed, failed, skipped = (
        _states(each) for each in (task.allowed_states, task.failed_states, task.skipped_states)
    )
    if "success" not in allowed or (allowed | failed | skipped) - {"success", "failed", "upstream_failed", "skipped"}:
        findings.refuse("Leeward waits only for a run or task to end. Allow success, and list only final states.")
    limits = sensor_limits(task, findings)
    # Its poke raises an error for a failed state, which silent_fail takes for "not yet".
    is_silent = task.silent_fail and not task.soft_fail and not task.deferrable

    def on(state: str) -> str:
        if state in failed:
            return "wait" if is_silent else "skip" if is_soft(task) else "fail"
        return "succeed" if state in allowed else "skip" if state in skipped else "wait"

    tasks = [_fixed("external_task_id", each) for each in task.external_task_ids or []]
    if (tasks or task.external_task_group_id) and on("failed") != on("upstream_failed"):
        findings.differ("It treats upstream_failed in the other DAG as it does failed.")
    if on("failed") == "fail" and task.retries:
        findings.differ("retries has no effect: it fails as soon as what it waits for does.")
    is_computed = task.execution_date_fn or mapped.is_mapped or (task.execution_delta and not is_fixed)
    delta = None if is_computed else task.execution_delta
    return present(
        type="waitFor",
        dag=_fixed("external_dag_id", task.external_dag_id),
        tasks=tasks,
        group=_fixed("external_task_group_id", task.external_task_group_id) if task.external_task_group_id else None,
        logicalDate=call("addSeconds", run_field("logicalDate"), literal(-delta.total_seconds())) if delta else None,
        computed=["logicalDate"] if is_computed else None,
        onFailure=on("failed"),
        onSkip=on("skipped"),
        **limits,
    )
