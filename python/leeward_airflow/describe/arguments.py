"""What becomes of every argument of `DAG` and `BaseOperator`. One that is in no list here is refused."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .findings import Findings


@dataclass(frozen=True)
class Arguments:
    translated: frozenset[str]
    #: Airflow itself acts on these, as it loads the file or runs the task.
    left_to_airflow: frozenset[str]
    differences: Mapping[str, str]
    refusals: Mapping[str, str]

    def check(self, defaults: Mapping[str, Any], given: Callable[[str], Any], findings: Findings) -> None:
        for name, default in defaults.items():
            if name in self.translated or name in self.left_to_airflow:
                continue
            value = given(name)
            if not value or value == default:
                continue
            if name in self.differences:
                findings.differ(f"{name} {self.differences[name]}")
            else:
                findings.refuse(f"{name} {self.refusals.get(name, 'is not known to Leeward. Remove it.')}")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOT_SHOWN = "is not shown."
_NO_EXECUTORS = "has no effect, since each task runs in the container. To size or place a task, use a policy."

DAG_ARGUMENTS = Arguments(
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

TASK_ARGUMENTS = Arguments(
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
