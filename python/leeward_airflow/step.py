"""The functions that `AirflowDags` calls as steps. The DAGs' folder is the working directory."""

from __future__ import annotations

import functools
import os
from typing import Any

import leeward

from .versions import version_fault


@functools.cache
def preload() -> None:
    """Does everything that need not be repeated for each task. Airflow reads its settings as it is imported."""
    if fault := version_fault():
        raise leeward.Fail(f"Its container {fault}")
    os.environ.update(
        {
            "AIRFLOW__CORE__DAGS_FOLDER": os.getcwd(),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": "sqlite://",
            # Leeward keeps the log.
            "AIRFLOW__LOGGING__REMOTE_LOGGING": "False",
        }
    )
    from .runner import setup

    setup.prepare_airflow()


def preload_step(file: str, **_: Any) -> None:
    """The launcher calls this before each fork."""
    from .runner.loading import prepare_for_forks

    prepare_for_forks(file)


def run(file: str, dag_id: str, task_id: str, **_: Any) -> dict[str, Any]:
    preload()
    from .runner.task import run_task

    return run_task(file, dag_id, task_id)


def dag_callback(file: str, dag_id: str, **_: Any) -> None:
    preload()
    from .runner.dag_callback import run_dag_callbacks

    run_dag_callbacks(file, dag_id)


def values_for_other_dag(file: str, dag_id: str, task_id: str) -> dict[str, Any]:
    preload()
    from .runner.other_dags import compute_values

    return compute_values(file, dag_id, task_id)
