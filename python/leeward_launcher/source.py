"""Finds and reads a module's source, without importing it."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder


class Finding(Exception):
    """`fault` is wrong anywhere. `absent` and `unreadable` may be true of this machine's Python alone."""

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message


@cache
def find(module: str) -> ModuleSpec | None:
    """Unlike `find_spec` on a dotted name, it imports no parent."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    for part in rest:
        if spec is None:
            return None
        if spec.submodule_search_locations is None:
            # A module may register others under its own name, as `os` does `os.path`.
            return ModuleSpec(module, None)
        folders = list(spec.submodule_search_locations)
        # Under its full name, a namespace package would look for its parent among the imported modules.
        spec = PathFinder.find_spec(part, folders)
    if spec and rest:
        spec.name = module
    return spec


@cache
def parse(file: str) -> ast.Module:
    try:
        with open(file, "rb") as source:
            return ast.parse(source.read(), file)
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        raise Finding(
            "unreadable", f"Python {version} cannot read line {error.lineno} of {file}: {error.msg}."
        ) from None


@cache
def bindings_in(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """Each name that a module, class or function defines, with all that defines it."""
    found: dict[str, list[ast.AST]] = {}
    for name, node in _bindings(scope):
        found.setdefault(name, []).append(node)
    for node in ast.walk(scope):
        if isinstance(node, (ast.Global, ast.Nonlocal)):
            for name in node.names:
                found.setdefault(name, []).append(node)
    return found


def _bindings(parent: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name, node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from ((alias.asname or alias.name.partition(".")[0], node) for alias in node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, parent if isinstance(parent, ast.Assign) else node
        else:
            yield from _bindings(node)
