"""The functions that `AirflowDags` calls as steps. Each starts with the DAGs' folder as its working directory."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import leeward


@functools.cache
def preload() -> None:
    """Does everything that need not be repeated for each task. Airflow reads its settings as it is imported."""
    # The folder comes last, as in Airflow, so that a DAG in calendar.py or snowflake.py hides no package.
    sys.path.sort(key=lambda path: path == os.getcwd())
    from .versions import version_fault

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


@contextmanager
def as_on_a_worker() -> Iterator[None]:
    """A worker runs in Airflow's home, which holds the folder as `dags`. Here each step has such a place of its own."""
    preload()
    import shutil
    import tempfile

    home = tempfile.mkdtemp(prefix="airflow-")
    try:
        os.symlink(os.getcwd(), os.path.join(home, "dags"))
        os.chdir(home)
        yield
    finally:
        shutil.rmtree(home, ignore_errors=True)


@as_on_a_worker()
def run(file: str, dag_id: str, task_id: str, **_: Any) -> dict[str, Any]:
    from .runner.task import run_task

    return run_task(file, dag_id, task_id)


@as_on_a_worker()
def dag_callback(file: str, dag_id: str, **_: Any) -> None:
    from .runner.dag_callback import run_dag_callbacks

    run_dag_callbacks(file, dag_id)


@as_on_a_worker()
def values_for_other_dag(file: str, dag_id: str, task_id: str, typed: list[str] | None = None) -> dict[str, Any]:
    from .runner.other_dags import compute_values

    return compute_values(file, dag_id, task_id, typed)
