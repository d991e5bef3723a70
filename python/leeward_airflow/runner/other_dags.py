"""Works out what a TriggerDagRunOperator or an ExternalTaskSensor would send, for Leeward's scheduler to act on."""

from __future__ import annotations

import json
from typing import Any

from airflow.sdk import timezone
from airflow.sdk.definitions._internal.types import is_arg_set

import leeward

from .conf import as_params
from .session import Session


def compute_values(file: str, dag_id: str, task_id: str, typed: list[str] | None) -> dict[str, Any]:
    session = Session(file, dag_id, task_id)
    attempt = session.attempt
    ti = session.instance(session.load().task_dict[task_id], attempt["tryNumber"], attempt["mapIndex"], max_tries=0)
    context = ti.get_template_context()
    ti.render_templates(context=context)
    task = ti.task
    if hasattr(task, "trigger_dag_id"):
        conf = json.loads(task.conf if task.conf and isinstance(task.conf, str) else json.dumps(task.conf))
        date = task.logical_date if is_arg_set(task.logical_date) else None
        return {"params": as_params(conf or {}, typed), "logicalDate": _iso(date or timezone.utcnow())}
    dates = task._get_dttm_filter(context)
    if len(dates) != 1:
        raise leeward.Fail(
            f"execution_date_fn gave {len(dates)} dates, and Leeward waits for one. Use a task for each."
        )
    return {"logicalDate": _iso(dates[0])}


def _iso(date: Any) -> str:
    moment = timezone.parse(date) if isinstance(date, str) else timezone.coerce_datetime(date)
    return str(moment.isoformat(timespec="milliseconds"))
