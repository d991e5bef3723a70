"""Finds in the user's code what would fail only once a task runs, and explains what fails as it loads."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jinja2 import TemplateNotFound

from .findings import Findings
from .own_code import Module

NO_PAGES = "Airflow's own pages. Write this DAG in TypeScript, with `approval`."
_UPGRADE = "Upgrade the file to Airflow 3: `ruff check --select AIR3` lists what to change."
_DATABASE = (
    "Airflow's database, which Leeward does not have. Use what `airflow.sdk` offers, "
    "such as Variable, Connection and ti.xcom_pull(), or call Leeward's API."
)

_DATABASE_NAMES = re.compile(
    r"airflow\.(settings\.(Session|NonScopedSession|engine)|utils\.(db|session)\.\w+"
    r"|models\.(\w+\.)?(DagBag|DagModel\.\w+|DagRun\.(find|get_\w+)|Pool\.\w+|XComModel\.\w+))"
)
_AIRFLOW_2_ERRORS = re.compile(
    r"\b(schedule_interval|provide_context|task_concurrency|days_ago|apply_defaults|SubDagOperator|DummyOperator)\b"
    r"|argument '(timetable|concurrency|default_view|orientation|full_filepath)'"
    r"|airflow\.(contrib|operators|sensors|hooks)\b"
)
_DATABASE_COMMAND = re.compile(
    r"(?:^|[;&|(])\s*(airflow +(?:assets|backfill|connections|dags|db|pools|tasks|users|variables))\b", re.MULTILINE
)
_TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
_INCLUDES = re.compile(r"\{%[-+]?\s*(include|import|from|extends)\s+[\"'](?P<name>[^\"']+)")
_CLOCK_OR_CHANCE = re.compile(r"\b(now|utcnow|today|yesterday|tomorrow|uuid[14]|(random|secrets|time)\.\w+)$")
_REMOVED_CONTEXT = frozenset(
    {"execution_date", "next_execution_date", "prev_execution_date", "prev_execution_date_success"}
    | {f"{day}_ds{form}" for day in ("next", "prev", "yesterday", "tomorrow") for form in ("", "_nodash")}
)


def explain_error(error: BaseException) -> str:
    said = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0].rstrip('.')}."
    if type(error).__module__.startswith("sqlalchemy") and "sqlite3" in said:
        return f"As it loads, it opens {_DATABASE}"
    if isinstance(error, (TypeError, ImportError, AttributeError)) and _AIRFLOW_2_ERRORS.search(said):
        return f"This is Airflow 2 code. {said} {_UPGRADE}"
    if isinstance(error, ModuleNotFoundError):
        return f"It cannot be imported. {said} Install its package beside Airflow, or put the module in the folder."
    if isinstance(error, KeyError) and re.fullmatch(r"'[A-Z][A-Z0-9_]*'", str(error)):
        return f"It cannot be imported. {said} If that is an environment variable, set it for synthesis too."
    missing = re.search(r"Variable (\S+) (not found|does not exist)", said)
    if missing:
        return (
            f'It needs the variable "{missing[1]}" as it loads. Read it inside a task, '
            f"or set AIRFLOW_VAR_{missing[1].upper()} for synthesis."
        )
    return f"It cannot be imported. {said}"


def check_source(module: Module, findings: Findings) -> None:
    for node in module.nodes:
        name = module.full_name(node)
        if _DATABASE_NAMES.fullmatch(name):
            findings.at(module.place(node)).refuse(f"{name} opens {_DATABASE}")
        elif name.startswith("airflow.") and name.endswith(".hitl.request_input"):
            findings.at(module.place(node)).refuse(f"request_input() needs {NO_PAGES}")
        elif (
            isinstance(node, ast.Subscript)
            and module.full_name(node.value) in ("context", "kwargs")
            and isinstance(node.slice, ast.Constant)
            and node.slice.value in _REMOVED_CONTEXT
            and not re.search(rf"[\"']{node.slice.value!s}[\"']\s*:|\b{node.slice.value!s}=".encode(), module.source)
        ):
            _refuse_removed(str(node.slice.value), findings.at(module.place(node)))


def may_use_clock_or_chance(module: Module) -> bool:
    """Whether it might as it loads. The code of tasks does not count, and nor does a start date."""
    in_tasks = {"execute", "poke", *map(bytes.decode, re.findall(rb"python_callable=(\w+)", module.source))}

    def uses(node: ast.AST) -> bool:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            decorators = (ast.unparse(decorator) for decorator in node.decorator_list)
            if node.name in in_tasks or any(re.match(r"task\b", decorator) for decorator in decorators):
                return False
        if isinstance(node, ast.keyword) and node.arg == "start_date":
            return False
        if isinstance(node, ast.Call) and _CLOCK_OR_CHANCE.search(ast.unparse(node.func)):
            return True
        return any(map(uses, ast.iter_child_nodes(node)))

    return module.is_loaded and uses(module.tree)


def _refuse_removed(name: str, findings: Findings) -> None:
    findings.refuse(f"This is Airflow 2 code: {name} is no longer in a task's context. Use logical_date, or ds.")


def arguments_of(task: Any) -> dict[str, Any]:
    return {**(task.partial_kwargs if task.is_mapped else vars(task))}


def template_tags(task: Any) -> list[str]:
    """Those of its templates, and of the files that they include."""
    arguments = arguments_of(task)
    tags = [
        tag for field in task.template_fields for text in _texts(arguments.get(field)) for tag in _TAG.findall(text)
    ]
    seen = set()
    for tag in tags:
        if (included := _INCLUDES.match(tag)) and included["name"] not in seen:
            seen.add(included["name"])
            environment = task.dag.get_template_env()
            with suppress(TemplateNotFound):
                tags += _TAG.findall(environment.loader.get_source(environment, included["name"])[0])
    return tags


def check_task_code(task: Any, arguments: dict[str, Any], findings: Findings) -> None:
    """Looks through a task's templates, its function and its own operator class."""
    templates = template_tags(task)
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", " ".join(templates))
    named = set(re.findall(r"(?<![\w.])\w+\b(?!\s*=[^=])", unquoted)) - set(re.findall(r"set (\w+)", unquoted))
    for name in sorted(named & _REMOVED_CONTEXT - set(task.dag.user_defined_macros or {})):
        _refuse_removed(name, findings)

    for script in _texts(arguments.get("bash_command")):
        if command := _DATABASE_COMMAND.search(script):
            findings.refuse(f"`{command[1]}` opens {_DATABASE}")

    function = arguments.get("python_callable") or getattr(task, "python_callable", None)
    operator = getattr(task, "operator_class", type(task))
    code = " ".join(
        [*templates, _source(function), "" if operator.__module__.startswith("airflow.") else _source(operator)]
    )
    if re.search(r"(\.|\[[\"']|\{\{ *)partition_(key|date)\b", code):
        findings.refuse("It reads its run's partition key, and Leeward's runs have only dates. Use logical_date.")


def _source(code: Any) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(code)
    return ""


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple, set)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
