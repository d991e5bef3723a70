"""Reads a DAG from its file, as a worker of Airflow's does before each task."""

from __future__ import annotations

from pathlib import Path

from airflow.dag_processing.dagbag import DagBag
from airflow.dag_processing.importers.python_importer import PythonDagImporter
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
        found = PythonDagImporter().import_file(FOLDER / file, bundle_path=FOLDER, safe_mode=False)
    dag = next((dag for dag in found.dags if dag.dag_id == dag_id), None)
    if dag is None and found.errors:
        cause = (found.errors[0].stacktrace or found.errors[0].message).strip().splitlines()[-1]
        raise DagFileError(f"{file} could not be imported. {cause}")
    if dag is None or (task_id is not None and task_id not in dag.task_dict):
        missing = f'DAG "{dag_id}"' if dag is None else f'task "{task_id}"'
        raise DagFileError(
            f"{file} defined {missing} at synthesis, and does not now. "
            "If its shape depends on a variable or the date, deploy it again."
        )
    # This reads template files, and applies any cluster policies.
    DagBag(FOLDER, collect_dags=False, load_op_links=False).bag_dag(dag)
    _register_deserialization_allowed_classes(dag, log)
    return dag
