"""Reads a DAG from its file: for each task, as a worker of Airflow's does, or once where that gives the same."""

from __future__ import annotations

import gc
import importlib
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from airflow.dag_processing.dagbag import DagBag
from airflow.dag_processing.importers.python_importer import PythonDagImporter
from airflow.sdk import DAG
from airflow.sdk.definitions._internal.dag_parsing_context import _airflow_parsing_context_manager
from airflow.sdk.execution_time.task_runner import _register_deserialization_allowed_classes
from airflow.utils.file import iter_airflow_imports

from leeward_launcher.loading import file_of, is_installed

from .logs import log
from .repeatable import is_repeatable

# This is imported before a step leaves the folder.
FOLDER = Path.cwd()


class DagFileError(Exception):
    """The file does not give the DAG that it gave at synthesis."""


@dataclass
class Reading:
    """A file's DAGs, with its path and its own modules, which the tasks of other files must not see."""

    found: Any
    path: list[str]
    modules: dict[str, ModuleType]


readings: dict[str, Reading] = {}
steps_of_file: Counter[str] = Counter()


def read(file: str) -> Any:
    return PythonDagImporter().import_file(FOLDER / file, bundle_path=FOLDER, safe_mode=False)


def read_apart(file: str) -> Reading:
    path, before = list(sys.path), set(sys.modules)
    found = read(file)
    added = {name: sys.modules[name] for name in sys.modules.keys() - before}
    # A package with no `__init__.py` has a path and no file.
    places = {
        name: file_of(module) or next(iter(getattr(module, "__path__", ())), "<") for name, module in added.items()
    }
    own = {name: sys.modules.pop(name) for name, place in places.items() if not is_installed(place)}
    reading = Reading(found, list(sys.path), own)
    sys.path[:] = path
    return reading


def prepare_for_forks(file: str) -> None:
    """Called before each fork. A container that runs only one step of a file gains nothing by reading it ahead."""
    steps_of_file[file] += 1
    if steps_of_file[file] == 1:
        for name in iter_airflow_imports(file):
            with suppress(Exception):
                importlib.import_module(name)
    elif steps_of_file[file] == 2 and is_repeatable(lambda: not read(file).errors):
        readings[file] = read_apart(file)
    gc.freeze()


def load_dag(file: str, dag_id: str, task_id: str | None) -> DAG:
    if reading := readings.pop(file, None):
        found, sys.path[:] = reading.found, reading.path
        sys.modules.update(reading.modules)
    else:
        with _airflow_parsing_context_manager(dag_id=dag_id, task_id=task_id):
            found = read(file)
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
