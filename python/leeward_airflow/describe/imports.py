"""Finds the modules whose code a DAG's tasks may run."""

from __future__ import annotations

import ast
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType

import airflow

from .findings import Place
from .inputs import is_installed
from .own_code import Module

_AIRFLOW = [Path(path) for path in airflow.__path__]


def own_modules(folder: Path, loaded: dict[str, str]) -> list[Module]:
    """Those of the folder that a file has imported, given by name, and those that its tasks will."""
    values = {Path(file): vars(sys.modules[name]) for name, file in loaded.items() if file.endswith(".py")}

    def read(path: Path) -> Module:
        return Module(path, values.get(path), Place(path.relative_to(folder).as_posix()))

    seen = {path for path in values if path.is_relative_to(folder)}
    modules = [read(path) for path in sorted(seen, key=str)]
    roots = list(sys.path)
    for module in modules:
        roots += _added_roots(module)
        within = {path for root in roots if (path := (folder.parent / root).resolve()).is_relative_to(folder)}
        for _, path in (each for root in sorted(within) for each in module.imports(root)):
            if path not in seen and path.is_relative_to(folder):
                seen.add(path)
                modules.append(read(path))
    return modules


def _added_roots(module: Module) -> Iterator[str]:
    for node in module.nodes:
        if isinstance(node, ast.Call) and module.full_name(node.func) in ("sys.path.insert", "sys.path.append"):
            yield from (text for text in map(module.text_of, node.args[-1:]) if text.isprintable())


def library_modules(folder: Path, own: list[Module], loaded: dict[str, str]) -> list[Module]:
    """Those from elsewhere that are written for Airflow, each shown at the line of the folder that leads to it."""
    modules, seen = list(own), {module.path for module in own}
    for module in modules:
        for node, path, values in _used_by(module):
            if path in seen or any(map(path.is_relative_to, _AIRFLOW)):
                continue
            seen.add(path)
            # To read any other file would count as something that the DAG does as it loads.
            if path.suffix == ".py" and (is_installed(str(path), folder) or str(path) in loaded.values()):
                with suppress(OSError, SyntaxError):
                    if b"airflow" in path.read_bytes():
                        modules.append(Module(path, values, module.place(node)))
    return modules[len(own) :]


def _used_by(module: Module) -> Iterator[tuple[ast.AST, Path, dict[str, object] | None]]:
    """Where the classes and functions that it names are defined, and then the installed files that it imports."""
    for node in module.nodes:
        value = module.value_of(node)
        definitions = value.__mro__ if isinstance(value, type) else [value] if isinstance(value, FunctionType) else []
        for definition in definitions:
            values = getattr(sys.modules.get(definition.__module__), "__dict__", {})
            if file := values.get("__file__"):
                yield node, Path(file), values
    for root in (*site.getsitepackages(), site.getusersitepackages()):
        yield from ((node, path, None) for node, path in module.imports(Path(root)))
