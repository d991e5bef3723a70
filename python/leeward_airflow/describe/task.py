"""Describes one task: where it stands in the graph, and how it is run."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from airflow.sdk import BaseOperator, BaseSensorOperator
from airflow.sdk.bases.skipmixin import SkipMixin
from airflow.sdk.configuration import conf

from .arguments import check_arguments
from .expressions import Expression, UntranslatableError, literal, milliseconds, size_of
from .findings import Findings, present
from .native import native_step, operator_names, sends_email
from .schedule import describe_assets
from .source import NO_PAGES, arguments_of, check_task_code

_SMTP = "airflow.utils.email.send_email_smtp"


def describe_task(task: Any, findings: Findings, is_fixed: bool) -> dict[str, Any]:
    arguments = arguments_of(task)

    def given(name: str) -> Any:
        return arguments.get(name, getattr(task, name, None))

    check_arguments(BaseOperator, given, findings, task_display_name=task.task_id)
    _check_dates(task, findings)
    expand_input = task._get_specified_expand_input() if task.is_mapped else None
    step = native_step(task, findings, is_fixed) or _operator_step(task, arguments, findings)
    limits = present(limitInDag=task.max_active_tis_per_dag, limitInRun=task.max_active_tis_per_dagrun)
    if step["type"] in ("wait", "trigger", "waitFor") and (task.pool != "default_pool" or "limitInDag" in limits):
        findings.differ("It takes no slot while it waits, so no pool or limit across runs holds it back.")
    return present(
        **limits,
        id=task.task_id,
        place=vars(findings.place),
        operator=task.operator_name,
        owner=owner_of(task),
        group=task.task_group.group_id if task.task_group else None,
        after=sorted(task.upstream_task_ids),
        triggerRule=_text(task.trigger_rule),
        role="setup" if task.is_setup else "teardown" if task.is_teardown else None,
        counts=not task.is_teardown or bool(task.on_failure_fail_dagrun),
        dependsOnPast=bool(task.depends_on_past),
        reads=describe_assets(task.inlets, findings),
        writes=describe_assets(task.outlets, findings),
        docs=_docs(given),
        size=describe_map(expand_input, findings) if expand_input else None,
        step=step,
    )


def owner_of(task: Any) -> str | None:
    """Airflow gives its own name to a task that has no owner."""
    return task.owner if task.owner and task.owner != "airflow" else None


def describe_map(expand_input: Any, findings: Findings) -> Expression:
    try:
        return size_of(expand_input)
    except UntranslatableError as error:
        findings.refuse(f"It maps over {error}. Return the list from an ordinary task, and map over that.")
        return literal(0)


def _text(value: Any) -> str:
    return str(getattr(value, "value", value))


def _docs(given: Any) -> str | None:
    code = [f"```{form}\n{text}\n```" for form in ("json", "yaml", "rst") if (text := given(f"doc_{form}"))]
    return "\n\n".join(filter(None, [given("doc_md"), given("doc"), *code])) or None


def _check_dates(task: Any, findings: Findings) -> None:
    dag = task.dag
    first = dag.start_date or min((other.start_date for other in dag.tasks if other.start_date), default=None)
    starts_later = task.start_date and task.start_date > first
    if (task.end_date and task.end_date != dag.end_date) or (
        starts_later and task.start_date > datetime.now(timezone.utc)
    ):
        findings.refuse("Every run has all of its DAG's tasks. Move start_date and end_date from the task to the DAG.")
    elif starts_later:
        findings.differ("Its own start_date has no effect: a run for an earlier date has this task too.")


def _operator_step(task: Any, arguments: dict[str, Any], findings: Findings) -> dict[str, Any]:
    operator = getattr(task, "operator_class", type(task))
    if "HITLOperator" in operator_names(operator):
        findings.refuse(f"Human-in-the-loop operators need {NO_PAGES}")
    check_task_code(task, arguments, findings)
    pool = None if task.pool == "default_pool" else task.pool
    if not pool and task.pool_slots != 1:
        findings.differ("pool_slots has no effect, since Leeward has no default pool. Name a pool.")
    rule = _text(task.weight_rule)
    if rule not in ("downstream", "upstream", "absolute"):
        findings.differ("Its custom weight_rule is not run. Its priority is its own priority_weight.")
        rule = "absolute"
    backoff = task.retry_exponential_backoff
    longest = 1000 * conf.getint("core", "max_task_retry_delay")
    return present(
        type="operator",
        retries=task.retries or 0,
        retryDelayMs=milliseconds(task.retry_delay),
        retryBackoff=2 if backoff is True else float(backoff or 1),
        maxRetryDelayMs=min(milliseconds(task.max_retry_delay) or longest, longest),
        timeoutMs=milliseconds(task.execution_timeout),
        pool=pool,
        poolSlots=task.pool_slots if pool else None,
        weight=task.priority_weight,
        weightRule=rule,
        needsSmtp=(sends_email(task) and conf.get("email", "email_backend") == _SMTP) or None,
        sensor=_sensor(arguments) if issubclass(operator, BaseSensorOperator) else None,
        skips=_skips(task, operator, findings)
        if issubclass(operator, SkipMixin) and task.downstream_task_ids
        else None,
    )


def _sensor(arguments: dict[str, Any]) -> dict[str, Any] | None:
    if arguments.get("mode") != "reschedule":
        return None
    limit = arguments.get("timeout")
    return {
        "intervalMs": milliseconds(arguments.get("poke_interval", 60)),
        "timeoutMs": milliseconds(conf.getfloat("sensors", "default_timeout") if limit is None else limit),
    }


def _skips(task: Any, operator: type, findings: Findings) -> str:
    names = operator_names(operator)
    if task.is_mapped:
        findings.refuse("A mapped task cannot skip others. Put it in a mapped group, with the tasks that it may skip.")
    if "ShortCircuitOperator" in names:
        return "descendants" if getattr(task, "ignore_downstream_trigger_rules", True) else "children"
    if "BranchMixIn" not in names:
        findings.differ("It can skip only the tasks directly after it. Those further on follow their trigger rules.")
    return "branches"
