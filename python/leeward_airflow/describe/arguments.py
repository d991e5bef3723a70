"""What becomes of every argument of the classes that Leeward reads. One that is in no list here is refused."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from .findings import Findings


@cache
def defaults_of(kind: type) -> dict[str, Any]:
    """The arguments of a class's own constructor."""
    _, *parameters = inspect.signature(vars(kind)["__init__"]).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is not each.VAR_KEYWORD}


@dataclass(frozen=True)
class Arguments:
    translated: frozenset[str] = frozenset()
    #: Airflow itself acts on these, as it loads the file or runs the task.
    left_to_airflow: frozenset[str] = frozenset()
    #: These say how Airflow's worker looks again and again. Leeward's scheduler is told at once.
    polling: frozenset[str] = frozenset()
    differences: Mapping[str, str] = field(default_factory=dict)
    refusals: Mapping[str, str] = field(default_factory=dict)


def check_arguments(kind: type, given: Callable[[str], Any], findings: Findings, **computed: Any) -> None:
    """`computed` has the defaults that depend on other arguments."""
    known = ARGUMENTS.get(kind.__name__, Arguments())
    for name, default in {**defaults_of(kind), **computed}.items():
        if name in known.translated or name in known.left_to_airflow or name in known.polling:
            continue
        value = given(name)
        if not value or value == default:
            continue
        if name in known.differences:
            findings.differ(f"{name} {known.differences[name]}")
        else:
            findings.refuse(f"{name} {known.refusals.get(name, 'is not known to Leeward. Remove it.')}")


def check_operator_arguments(task: Any, findings: Findings) -> None:
    """For a task whose operator never runs. Providers have their own versions, so a later one may bring more."""
    for each in type(task).__mro__:
        is_read = each.__name__ == "BaseSensorOperator" or ".providers.standard." in each.__module__
        if is_read and "__init__" in vars(each):
            check_arguments(each, vars(task).get, findings)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOT_SHOWN = "is not shown."
_NO_EXECUTORS = "has no effect, since each task runs in the container. To size or place a task, use a policy."

_DAG = Arguments(
    translated=_names(
        """dag_id description doc_md tags schedule start_date end_date catchup params max_active_tasks max_active_runs
        dagrun_timeout is_paused_upon_creation on_success_callback on_failure_callback"""
    ),
    left_to_airflow=_names(
        """default_args template_searchpath template_undefined user_defined_macros user_defined_filters
        jinja_environment_kwargs render_template_as_native_obj auto_register task_group sla_miss_callback"""
    ),
    differences={
        "dag_display_name": "is not shown. The DAG goes by its id.",
        "owner_links": _NOT_SHOWN,
        "access_control": "has no effect. Set `access` in a policy.",
        "deadline": "is not watched, and its callback never runs. Set `deadline` in a policy, and use an alert.",
        "max_consecutive_failed_dag_runs": "has no effect: failures never pause a DAG.",
        "allowed_run_types": "has no effect: anyone who may operate the DAG can trigger or backfill it.",
        "disable_bundle_versioning": "has no effect: a run keeps the files that it started with.",
        "rerun_with_latest_version": "has no effect: whoever clears a run chooses its version.",
    },
    refusals={"fail_fast": "is not supported: a failure never stops a run's other tasks. Remove it."},
)

_TASK = Arguments(
    translated=_names(
        """task_id owner retries retry_delay retry_exponential_backoff max_retry_delay start_date end_date
        depends_on_past priority_weight weight_rule pool pool_slots execution_timeout trigger_rule
        max_active_tis_per_dag max_active_tis_per_dagrun inlets outlets task_group
        doc doc_md doc_json doc_yaml doc_rst"""
    ),
    left_to_airflow=_names(
        """dag default_args params email email_on_retry email_on_failure retry_policy on_execute_callback
        on_failure_callback on_success_callback on_retry_callback on_skipped_callback pre_execute post_execute
        do_xcom_push multiple_outputs logger_name allow_nested_operators render_template_as_native_obj sla"""
    ),
    differences={
        "task_display_name": "is not shown. The task goes by its id.",
        "map_index_template": "is not shown. Each item goes by its index.",
        "ignore_first_depends_on_past": "has no effect: a task that the run before did not have never waits.",
        "wait_for_past_depends_before_skipping": "has no effect: a task is skipped without waiting for the run before.",
        "queue": _NO_EXECUTORS,
        "executor": _NO_EXECUTORS,
        "executor_config": _NO_EXECUTORS,
        "resources": _NO_EXECUTORS,
    },
    refusals={
        "run_as_user": "is not supported. Remove it, and set the user in the image.",
        "wait_for_downstream": "is not supported. Use depends_on_past with max_active_runs=1.",
    },
)

_NOT_ON_A_TRIGGER = "is not supported on a TriggerDagRunOperator. Remove it."
_DEFERRING = _names("start_from_trigger end_from_trigger trigger_kwargs")

#: By class. Those of sensors and other operators apply only where Leeward's scheduler carries the task out.
ARGUMENTS = {
    "DAG": _DAG,
    "BaseOperator": _TASK,
    "TaskGroup": Arguments(
        translated=_names("group_id prefix_group_id parent_group"),
        left_to_airflow=_names("dag default_args add_suffix_on_collision"),
        differences=dict.fromkeys(
            _names("group_display_name tooltip doc_md ui_color ui_fgcolor"), "is not shown for a task group."
        ),
    ),
    "Asset": Arguments(
        # Airflow, too, runs an asset's watchers only if a schedule names it.
        translated=_names("name uri watchers"),
        left_to_airflow=_names("group extra"),
        differences={"access_control": "has no effect on an asset: any DAG can update it."},
    ),
    "Param": Arguments(translated=_names("default description"), left_to_airflow=_names("source")),
    "BaseSensorOperator": Arguments(
        translated=_names("timeout soft_fail never_fail silent_fail mode"),
        polling=_names("poke_interval exponential_backoff max_wait"),
    ),
    "TriggerDagRunOperator": Arguments(
        translated=_names(
            """trigger_dag_id conf logical_date wait_for_completion allowed_states failed_states reset_dag_run
            skip_when_already_exists openlineage_inject_parent_info"""
        ),
        polling=_names("poke_interval deferrable"),
        differences={
            "trigger_run_id": "has no effect: Leeward names the run, and starts one each time.",
            "note": "is not kept with the run that it starts.",
        },
        refusals={"run_after": _NOT_ON_A_TRIGGER, "fail_when_dag_is_paused": _NOT_ON_A_TRIGGER},
    ),
    "ExternalTaskSensor": Arguments(
        translated=_names(
            """external_dag_id external_task_id external_task_ids external_task_group_id allowed_states skipped_states
            failed_states execution_delta execution_date_fn check_existence"""
        ),
        polling=_names("poll_interval deferrable"),
    ),
    # The one difference that it has covers all of them.
    "ExternalTaskMarker": Arguments(translated=_names("external_dag_id external_task_id logical_date recursion_depth")),
    "TimeSensor": Arguments(translated=_names("target_time"), polling=_DEFERRING | {"deferrable"}),
    "DateTimeSensor": Arguments(translated=_names("target_time")),
    "DateTimeSensorAsync": Arguments(polling=_DEFERRING),
    "TimeDeltaSensor": Arguments(translated=_names("delta"), polling=_names("deferrable end_from_trigger")),
    "TimeDeltaSensorAsync": Arguments(translated=_names("delta"), polling=_names("end_from_trigger")),
    "WaitSensor": Arguments(translated=_names("time_to_wait"), polling=_names("deferrable")),
}
