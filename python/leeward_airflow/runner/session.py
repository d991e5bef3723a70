"""What a task and a DAG's callback both need: a supervisor, the DAG, and a task instance to make a context from."""

from __future__ import annotations

import os
import signal
import uuid
from datetime import datetime, timezone
from typing import Any

from airflow.sdk import DAG
from airflow.sdk.api.datamodels._generated import TaskInstanceState, TIRunContext
from airflow.sdk.exceptions import AirflowTaskTerminated
from airflow.sdk.execution_time import task_runner

import leeward

from . import logs, subprocesses
from .loading import load_dag
from .questions import ask
from .runs import dag_run_of
from .supervisor import Supervisor
from .triggers import STOPPED


class TaskInstance(task_runner.RuntimeTaskInstance):
    def render_templates(self, *args: Any, **kwargs: Any) -> Any:
        """The runner has just set its handler, which calls `on_kill` and lets the task carry on until it is killed."""
        pid = os.getpid()

        def stop(_signal: int, _frame: object) -> None:
            if os.getpid() != pid:
                os._exit(128 + signal.SIGTERM)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            self.task.on_kill()
            raise AirflowTaskTerminated(STOPPED)

        signal.signal(signal.SIGTERM, stop)
        return super().render_templates(*args, **kwargs)


class Session:
    def __init__(self, file: str, dag_id: str, task_id: str | None) -> None:
        self._source = (file, dag_id, task_id)
        self.started_at = datetime.now(timezone.utc)
        index = leeward.context.map_index
        self.attempt: dict[str, Any] = {**ask("attempt"), "mapIndex": -1 if index is None else index}
        self.supervisor = task_runner.SUPERVISOR_COMMS = Supervisor(self.attempt, task_id or "")
        logs.mask_printing()
        subprocesses.serve(self.supervisor.send)

    def load(self) -> DAG:
        dag = self.supervisor.runs.dag = self.supervisor.assets.dag = load_dag(*self._source)
        return dag

    def instance(self, task: Any, try_number: int, map_index: int, **context: Any) -> TaskInstance:
        run = self.attempt["run"]
        dag_run = dag_run_of(run)
        dag_run.consumed_asset_events = self.supervisor.assets.triggering(run)
        from_server = TIRunContext(dag_run=dag_run, **context)
        name = f"{run['dagId']}/{run['runId']}/{task.task_id}/{map_index}/{try_number}"
        ti: TaskInstance = TaskInstance.model_construct(
            id=uuid.uuid5(uuid.NAMESPACE_URL, name),
            dag_version_id=uuid.UUID(int=0),
            dag_id=run["dagId"],
            run_id=run["runId"],
            task_id=task.task_id,
            map_index=map_index,
            try_number=try_number,
            max_tries=from_server.max_tries,
            start_date=self.started_at,
            state=TaskInstanceState.RUNNING,
            task=task,
            _ti_context_from_server=from_server,
        )
        return ti
