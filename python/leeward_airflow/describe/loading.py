"""Loads each DAG file in a process of its own, as Airflow does, so that no file affects the next."""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import sys
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from airflow import settings
from airflow.dag_processing.importers.python_importer import PythonDagImporter
from airflow.exceptions import AirflowClusterPolicySkipDag
from airflow.sdk import DAG
from airflow.sdk.configuration import conf
from airflow.sdk.definitions._internal.contextmanager import DagContext
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import context, task_runner
from airflow.sdk.execution_time.comms import ErrorResponse
from airflow.utils.file import get_unique_dag_module_name, might_contain_dag

from .dag import Code, describe_dag
from .findings import Findings, Place, calling_place, place_in
from .imports import library_modules, own_modules
from .inputs import Inputs, is_installed
from .needs import named_files, needs_of
from .own_code import Module
from .source import check_source, explain_error, may_use_clock_or_chance


def list_files(folder: Path) -> list[str]:
    """Those that `.airflowignore` leaves in."""
    found = PythonDagImporter().list_dag_files(folder, safe_mode=False)
    paths = (Path(path).relative_to(folder) for path in found)
    return sorted(path.as_posix() for path in paths if not {".venv", "node_modules"} & set(path.parts))


def describe_in_fork(folder: Path, file: str) -> dict[str, Any]:
    # Otherwise each fork's first collection would copy all of Airflow's memory.
    gc.freeze()
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            with os.fdopen(writing, "w") as pipe:
                pipe.write(json.dumps(_describe_file(folder, file)))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    if not text:
        findings = Findings(Place(file))
        findings.refuse("Python stopped while it was loading this file. Run the file by itself to see why.")
        return {"dags": [], "findings": findings.all, "inputs": []}
    described: dict[str, Any] = json.loads(text)
    # The next files are likely to need the same packages, and then share one import.
    for name in described.pop("packages"):
        with suppress(Exception):
            importlib.import_module(name)
    return described


def _describe_file(folder: Path, file: str) -> dict[str, Any]:
    path = folder / file
    findings = Findings(Place(file))
    inputs = Inputs(folder)
    dags, named = [], []
    if sources := _possible_sources(path):
        places = _note_places(folder)
        _note_lookups(folder, findings)
        try:
            loaded = _load(folder, path, sources)
            modules = own_modules(folder, inputs.new_modules()) if loaded else []
            is_fixed = _check_code(modules, inputs, findings)
            named = [each for module in modules for each in named_files(module, folder, findings)]
            modules += library_modules(folder, modules, inputs.new_modules())
            code = Code(modules, places, is_fixed, needs_of(modules, is_fixed))
            dags = [describe_dag(dag, folder, Findings(Place(file)), code) for dag in loaded]
        except BaseException as error:
            frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
            if isinstance(error, SyntaxError):
                frames.append((error.filename or "", error.lineno))
            own = [place for frame in frames if (place := place_in(folder, *frame))]
            findings.at(own[-1] if own else None).refuse(explain_error(error))
    return {
        "dags": dags,
        "named": named,
        "findings": [finding for finding in findings.all if dags or finding["kind"] == "refusal"],
        "packages": [name for name, source in inputs.new_modules().items() if is_installed(source, folder)],
        "inputs": inputs.finish(),
    }


def _possible_sources(path: Path) -> list[Path]:
    """The file itself, or the modules at the top of a zip file, as far as Airflow would look for DAGs in them."""
    safe_mode = conf.getboolean("core", "dag_discovery_safe_mode")
    if not zipfile.is_zipfile(path):
        return [path] if might_contain_dag(str(path), safe_mode) else []
    with zipfile.ZipFile(path) as archive:
        modules = (name for name in archive.namelist() if "/" not in name and name.endswith((".py", ".pyc")))
        return [path / name for name in modules if might_contain_dag(name, safe_mode, archive)]


def _check_code(modules: list[Module], inputs: Inputs, findings: Findings) -> bool:
    """Looks over a loaded file and its own modules. Gives whether loading it again would give the same values."""
    for line, names in inputs.own_variables.items():
        what = f"environment variable {', '.join(sorted(names))}" if len(names) < 5 else "whole environment"
        findings.at(line).differ(
            f"It reads the {what} as it loads. "
            "The schedule and the graph are fixed at synthesis, with what is set there."
        )
    is_fixed = not findings.all
    for module in modules:
        check_source(module, findings)
    return is_fixed and not any(map(may_use_clock_or_chance, modules))


def _load(folder: Path, path: Path, sources: list[Path]) -> list[DAG]:
    limit = conf.getfloat("core", "dagbag_import_timeout")

    def time_out(*_: object) -> None:
        raise TimeoutError(f"It took over {limit:g} seconds to load. Move slow work into a task.")

    # Airflow's processes usually run in its home, which holds the folder.
    os.chdir(folder.parent)
    # It comes last, as in Airflow, so that a DAG in calendar.py or snowflake.py hides no package.
    sys.path.append(str(folder))
    signal.signal(signal.SIGALRM, time_out)
    signal.setitimer(signal.ITIMER_REAL, max(limit, 0))
    modules = [_import_file(path) if source == path else _import_from_zip(source) for source in sources]
    signal.setitimer(signal.ITIMER_REAL, 0)

    named = [value for module in modules for value in vars(module).values() if isinstance(value, DAG)]
    dags = {id(dag): dag for dag in [*named, *(dag for dag, _ in DagContext.autoregistered_dags)]}.values()
    for dag in dags:
        dag.fileloc = str(path)
        dag.validate()
        dag.check_cycle()
        dag.resolve_template_files()
    return sorted(filter(_passes_policies, dags), key=lambda dag: dag.dag_id)


def _import_file(path: Path) -> ModuleType:
    name = DagContext.current_autoregister_module_name = get_unique_dag_module_name(str(path))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def _import_from_zip(source: Path) -> ModuleType:
    DagContext.current_autoregister_module_name = source.stem
    sys.modules.pop(source.stem, None)
    sys.path.insert(0, str(source.parent))
    return importlib.import_module(source.stem)


def _passes_policies(dag: DAG) -> bool:
    """Applies any cluster policies that are installed beside Airflow, as each task's runner will."""
    try:
        settings.dag_policy(dag)
        for task in dag.tasks:
            settings.task_policy(task)
    except AirflowClusterPolicySkipDag:
        return False
    return True


def _note_places(folder: Path) -> dict[int, Place | None]:
    """Airflow keeps no line numbers. This fills in where each DAG and task is made, by its `id()`."""
    places: dict[int, Place | None] = {}
    finish, add_task = DAG.__attrs_post_init__, DAG.add_task

    def noting_finish(dag: DAG) -> None:
        places[id(dag)] = calling_place(folder)
        finish(dag)

    def noting_add_task(dag: DAG, task: Any) -> None:
        places.setdefault(id(task), calling_place(folder))
        add_task(dag, task)

    DAG.__attrs_post_init__ = noting_finish
    DAG.add_task = noting_add_task
    return places


class _NoServer:
    """Stands where Airflow's API server would answer for a variable or a connection."""

    def send(self, msg: object) -> ErrorResponse:
        missing = ErrorType.CONNECTION_NOT_FOUND if "Connection" in type(msg).__name__ else ErrorType.VARIABLE_NOT_FOUND
        return ErrorResponse(error=missing)


def _note_lookups(folder: Path, findings: Findings) -> None:
    task_runner.SUPERVISOR_COMMS = _NoServer()

    def noting(what: str, prefix: str, look_up: Any) -> Any:
        def noted(name: str, *args: Any, **options: Any) -> Any:
            findings.at(calling_place(folder)).differ(
                f'It reads the {what} "{name}" as it loads. The schedule and the graph are fixed at synthesis, '
                f"with the value that {prefix}{name.upper()} has there."
            )
            return look_up(name, *args, **options)

        return noted

    context._get_variable = noting("variable", "AIRFLOW_VAR_", context._get_variable)
    context._get_connection = noting("connection", "AIRFLOW_CONN_", context._get_connection)
