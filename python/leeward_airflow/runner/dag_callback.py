"""Runs a DAG's `on_success_callback` or `on_failure_callback`, once its other tasks have ended."""

from __future__ import annotations

from typing import Any

from .logs import log
from .questions import ask
from .session import Session


def counts(task: Any) -> bool:
    return bool(not task.is_teardown or task.on_failure_fail_dagrun)


def run_dag_callbacks(file: str, dag_id: str) -> None:
    session = Session(file, dag_id, None)
    dag = session.load()
    instances = ask("instances", tasks=list(dag.task_dict))
    leaves = {task.task_id for task in dag.tasks if counts(task) and not any(map(counts, task.downstream_list))}
    failed = any(each["task"] in leaves and each["state"] in ("failed", "upstream_failed") for each in instances)
    given = dag.on_failure_callback if failed else dag.on_success_callback
    # The context is that of the task to blame, or else of the last one.
    last = next((each for each in reversed(instances) if failed and each["state"] == "failed"), instances[-1])
    task = dag.task_dict[last["task"]]
    ti = session.instance(task, last["tries"], last["mapIndex"], max_tries=task.retries or 0)
    ti.state = last["state"]
    context = ti.get_template_context()
    context["reason"] = "task_failure" if failed else "success"
    context["dag_run"].state = type(context["dag_run"].state)("failed" if failed else "success")
    errors = []
    for callback in given if isinstance(given, list) else filter(None, [given]):
        try:
            callback(context)
        except Exception as error:
            log.exception("A callback failed")
            errors.append(error)
    if errors:
        raise errors[0]
