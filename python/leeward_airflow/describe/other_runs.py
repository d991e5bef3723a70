"""Finds where code asks about a run that its task may have no part in."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeGuard

from .findings import Findings, Place
from .own_code import UNKNOWN, Module
from .source import template_tags

# The arguments that each takes by position, as far as those that name a DAG or a run.
_XCOMS = {"xcom_pull": ["task_ids", "dag_id"], "get_one": [], "get_all": []}
_STATES = {
    "get_dagrun_state": ["dag_id", "run_id"],
    "get_dr_count": ["dag_id", "logical_dates", "run_ids"],
    "get_task_states": ["dag_id"],
    "get_ti_count": ["dag_id"],
}
_READERS: dict[str, list[str]] = {**_XCOMS, **_STATES}
_OWN_DAG = re.compile(r"None|dag_id|.*\.dag_id")
_OWN_RUN = re.compile(r"None|run_id|.*\b(ti|task_instance|dag_run|context|kwargs)('\])?(\.run_id|\['run_id'\])")
_PART = "that run started this one, or this one triggered it"


def check_other_runs(dag: Any, modules: list[Module], places: dict[int, Place | None], findings: Findings) -> list[Any]:
    """Reports what no grant allows. Gives the places that read the XComs of a run of this DAG by its id."""
    by_id = []

    def check(call: ast.Call, text_of: Callable[[ast.AST], str], at: Findings) -> None:
        method = getattr(call.func, "attr", "")
        given = {**dict(zip(_READERS[method], call.args)), **{each.arg or "": each.value for each in call.keywords}}
        named = given.get("dag_id")
        run = ast.unparse(given.get("run_id") or given.get("run_ids") or ast.Constant(None))
        if named and text_of(named) != dag.dag_id and not _OWN_DAG.fullmatch(ast.unparse(named)):
            if run == "None":
                at.differ(
                    f"{method}() fails if it searches the runs of another DAG. "
                    "Use an ExternalTaskSensor to wait, and a trigger's conf or storage to pass data."
                )
            else:
                at.differ(f"{method}() fails for a run of another DAG, unless {_PART}.")
        elif method in _XCOMS and not _OWN_RUN.fullmatch(run):
            by_id.append(vars(at.place))

    for module in modules:
        for call in filter(_is_reader, module.nodes):
            check(call, module.text_of, findings.at(module.place(call)))
        sources = [node for node in module.nodes if getattr(node, "attr", "") == "source_task_instance"]
        if sources and b"inlet_events" in module.source and b"xcom_pull" in module.source:
            findings.at(module.place(sources[0])).differ(
                f"Reading the XComs of an event's source fails, unless {_PART}."
            )
    for task in dag.tasks:
        for call in (call for tag in template_tags(task) for call in _readers_in(tag)):
            check(call, lambda node: getattr(node, "value", UNKNOWN), findings.at(places.get(id(task)), task.task_id))
    return by_id


def _is_reader(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _READERS


def _readers_in(tag: str) -> Iterator[ast.Call]:
    """Jinja writes a call as Python does."""
    for start in re.finditer(rf"\.({'|'.join(_READERS)})\(", tag):
        rest = tag[start.start() :]
        for end in re.finditer(r"\)", rest):
            with suppress(SyntaxError):
                call = ast.parse(f"_{rest[: end.end()].replace('~', '+')}", mode="eval").body
                if _is_reader(call):
                    yield call
                break
