"""Reads a DAG from its file, as a worker of Airflow's does before each task."""

from __future__ import annotations

from pathlib import Path

from airflow.dag_processing.dagbag import BundleDagBag
from airflow.sdk import DAG
from airflow.sdk.definitions._internal.dag_parsing_context import _airflow_parsing_context_manager
from airflow.sdk.execution_time.task_runner import _register_deserialization_allowed_classes

from .logs import log

# A task may change its working directory.
FOLDER = Path.cwd()


class DagFileError(Exception):
    """The file does not give the DAG that it gave at synthesis."""


def load_dag(file: str, dag_id: str, task_id: str | None) -> DAG:
    with _airflow_parsing_context_manager(dag_id=dag_id, task_id=task_id):
        bag = BundleDagBag(FOLDER / file, safe_mode=False, load_op_links=False, bundle_path=FOLDER)
    dag = bag.dags.get(dag_id)
    if dag is None and bag.import_errors:
        cause = next(iter(bag.import_errors.values())).strip().splitlines()[-1]
        raise DagFileError(f"{file} could not be imported. {cause}")
    if dag is None or (task_id is not None and task_id not in dag.task_dict):
        missing = f'DAG "{dag_id}"' if dag is None else f'task "{task_id}"'
        raise DagFileError(
            f"{file} defined {missing} at synthesis, and does not now. "
            "If its shape depends on a variable or the date, deploy it again."
        )
    _register_deserialization_allowed_classes(dag, log)
    return dag
