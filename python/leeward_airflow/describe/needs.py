"""Finds what a DAG's tasks will want from beyond their own run and their own folder."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .findings import Findings, present
from .own_code import UNKNOWN, Module

_EARLIER_RUNS = re.compile(r"\b(include_prior_dates(?!\s*=\s*[Ff]alse)|get_previous_(dagrun|ti))\b")
_CHANGES = {"set", "aset", "setdefault", "update", "delete", "adelete"}
# Where the official image, Astronomer's, Amazon's and Google's keep Airflow's home.
_USUAL_HOME = re.compile(
    r"(/opt/airflow|/usr/local/airflow|/home/airflow/gcs|\$\{?AIRFLOW_HOME\}?)/(dags|include|plugins|config|data)\b"
)


def names_earlier_runs(code: str) -> bool:
    return _EARLIER_RUNS.search(code) is not None


def needs_of(modules: list[Module], is_fixed: bool) -> dict[str, Any]:
    """Unless `is_fixed`, a key that was computed as the file loaded may be another when a task loads it."""
    if not is_fixed:
        written = {text for module in modules for _, text in module.texts()}
        for module in modules:
            module.forget_texts(but=written)
    return {
        "earlierXComs": any(map(_reads_earlier_runs, modules)),
        "changeVariables": [change for module in modules for change in _variable_changes(module)],
    }


def _reads_earlier_runs(module: Module) -> bool:
    """Comments and docstrings do not count."""
    attributes = (node.attr for node in module.nodes if isinstance(node, ast.Attribute))
    keywords = (node for node in module.nodes if isinstance(node, ast.keyword) and node.arg == "include_prior_dates")
    texts = (text for _, text in module.texts())
    return any(map(names_earlier_runs, [*attributes, *map(ast.unparse, keywords), *texts]))


def _variable_changes(module: Module) -> Iterator[dict[str, Any]]:
    for node in module.nodes:
        if not isinstance(node, ast.Attribute) or node.attr not in _CHANGES or not _is_variable(module, node.value):
            continue
        call = module.parent(node)
        keys = []
        if isinstance(call, ast.Call) and call.func is node:
            keys = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "key")]
        key = re.sub(f"{UNKNOWN}(.*{UNKNOWN})?", "*", module.text_of(keys[0]) if keys else UNKNOWN)
        # A pattern such as "*_" would cover other DAGs' variables too.
        is_named = key.count("*") <= 1 and re.search(r"[^\W_]", key)
        yield present(key=key if is_named else None, place=vars(module.place(node)))


def _is_variable(module: Module, node: ast.AST) -> bool:
    """Whether it names Airflow's class, by whatever route it was imported, or a subclass."""
    value = module.value_of(node)
    names = [each.__name__ for each in value.__mro__] if isinstance(value, type) else []
    return "Variable" in (*names, module.full_name(node).rpartition(".")[2])


def named_files(module: Module, folder: Path, findings: Findings) -> list[dict[str, Any]]:
    """The files and folders of Airflow's home, on this machine, that the code spells out or imports."""
    home = folder.parent
    named: list[tuple[ast.AST, str]] = [
        (node, str(path)) for root in (home, home / "plugins") for node, path in module.imports(root)
    ]
    for node, text in module.texts():
        if usual := _USUAL_HOME.search(text):
            findings.at(module.place(node)).differ(
                f"It names {usual[0]}, and only the folder is deployed, to another path. "
                "Use Path(__file__).parent, or {{ dag.folder }} in a template."
            )
        if not _is_part_of_a_path(module, node):
            named += [(node, word) for word in re.split(r"[\s\"'=<>;|()]+", text) if re.search(r"\w[./]\w", word)]
    for node in module.nodes:
        if isinstance(node, (ast.BinOp, ast.Call, ast.JoinedStr)) and not _is_part_of_a_path(module, node):
            # Of a path with a part that varies, the folder before that part is known.
            known, varies, _ = module.text_of(node).partition(UNKNOWN)
            if "/" in known:
                named.append((node, os.path.dirname(known) if varies else known))
    paths = {Path(os.path.normpath(home / name)): node for node, name in named}
    return [
        {"path": str(path), "place": vars(module.place(node))}
        for path, node in sorted(paths.items())
        if home in path.parents and home != Path(home.root) and os.path.exists(path)
    ]


def _is_part_of_a_path(module: Module, node: ast.AST) -> bool:
    around = module.parent(node)
    if isinstance(around, ast.Call):
        return module.full_name(around.func).endswith(("os.path.join", "pathlib.Path", ".joinpath"))
    return isinstance(around, ast.BinOp) and isinstance(around.op, ast.Div)
