"""Finds the faults in calls by reading the source. It runs no user code, so it needs none of their packages.

What only running could tell, such as the arguments that an unknown decorator supplies, is taken to be right.
"""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder

#: How many times a name may be imported from one module into the next.
LONGEST_CHAIN = 10

#: The well-known decorators that pass a function the arguments that they are given.
TRANSPARENT = frozenset(
    [
        "functools.cache",
        "functools.lru_cache",
        "tenacity.retry",
        "stamina.retry",
        "backoff.on_exception",
        "backoff.on_predicate",
        "beartype.beartype",
        "typeguard.typechecked",
    ]
)


class Finding(Exception):
    """`fault` is wrong anywhere. `absent` and `unreadable` may be true of this machine's Python alone."""

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message


def report() -> None:
    """Reads a list of calls, and prints a finding or null for each."""
    findings: list[dict[str, str] | None] = []
    for call in json.loads(sys.stdin.buffer.read()):
        module, _, path = call["function"].partition(":")
        try:
            _examine(module, path, call["names"])
            findings.append(None)
        except Finding as finding:
            findings.append({"kind": finding.kind, "message": finding.message})
    print(json.dumps(findings))


def _examine(module: str, path: str, given: list[str], chain: int = 0) -> None:
    spec = _find(module)
    if spec is None and chain == 0:
        raise Finding("absent", f"there is no module {module} in {os.getcwd()}, and {sys.executable} has none.")
    if spec is None or not (spec.origin or "").endswith(".py") or chain > LONGEST_CHAIN:
        return
    file = str(spec.origin)
    tree = _parse(file)
    name, _, attribute = path.partition(".")
    bindings = list(_bindings(tree))
    found = [node for bound, node in bindings if bound == name]
    # A star import, a module's `__getattr__` or its `globals()` can supply any name.
    is_open = any(bound in ("*", "__getattr__") for bound, _ in bindings) or any(
        isinstance(node, ast.Global) or (isinstance(node, ast.Name) and node.id == "globals") for node in ast.walk(tree)
    )
    if not found and not is_open and chain == 0:
        functions = [bound for bound, node in bindings if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
        raise Finding("fault", f"{file} has no function {name}. {_choose(functions)}")
    if len(found) != 1 or attribute:
        return
    [node] = found
    if isinstance(node, ast.ImportFrom):
        source = importlib.util.resolve_name("." * node.level + (node.module or ""), spec.parent)
        original = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
        _examine(source, original, given, chain + 1)
    elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and all(
        _is_transparent(decorator, bindings) for decorator in node.decorator_list
    ):
        _check_arguments(f"{node.name}(), at line {node.lineno} of {file},", node.args, given)


def _is_transparent(decorator: ast.expr, bindings: list[tuple[str, ast.AST]]) -> bool:
    name, dot, rest = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator).partition(".")
    found = [node for bound, node in bindings if bound == name]
    if len(found) != 1:
        return False
    [node] = found
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        source = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
        original = next((alias.name for alias in node.names if alias.asname == name), name)
        return source + original + dot + rest in TRANSPARENT
    return isinstance(node, ast.FunctionDef) and not dot and _only_forwards(node)


def _only_forwards(decorator: ast.FunctionDef) -> bool:
    """Whether its one wrapper takes `*args, **kwargs`, and does nothing with them but pass them on."""
    functions = (each for each in ast.walk(decorator) if isinstance(each, (ast.FunctionDef, ast.AsyncFunctionDef)))
    wrappers = [each for each in functions if each is not decorator and each.args.kwarg]
    if len(wrappers) != 1:
        return False
    [wrapper] = wrappers
    takes = ast.unparse(wrapper.args)
    calls = [
        each
        for each in ast.walk(wrapper)
        if isinstance(each, ast.Call) and ", ".join(map(ast.unparse, [*each.args, *each.keywords])) == takes
    ]
    uses = [each for each in ast.walk(wrapper) if isinstance(each, ast.Name) and each.id in ("args", "kwargs")]
    return takes == "*args, **kwargs" and 0 < 2 * len(calls) == len(uses)


def _find(module: str) -> ModuleSpec | None:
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


def _parse(file: str) -> ast.Module:
    try:
        with open(file, "rb") as source:
            return ast.parse(source.read(), file)
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        raise Finding(
            "unreadable", f"Python {version} cannot read line {error.lineno} of {file}: {error.msg}."
        ) from None


def _bindings(parent: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each name that a module defines, with what defines it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name, node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from ((alias.asname or alias.name.partition(".")[0], node) for alias in node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node
        else:
            yield from _bindings(node)


def _check_arguments(function: str, takes: ast.arguments, given: list[str]) -> None:
    named = [each.arg for each in takes.args + takes.kwonlyargs]
    unknown = [name for name in given if name not in named]
    if unknown and takes.kwarg is None:
        raise Finding("fault", f"{function} has no argument {unknown[0]}. {_choose(named)}")
    positional = takes.posonlyargs + takes.args
    required = positional[: len(positional) - len(takes.defaults)]
    required += [each for each, default in zip(takes.kwonlyargs, takes.kw_defaults) if default is None]
    for each in required:
        if each in takes.posonlyargs:
            raise Finding("fault", f"{function} takes {each.arg} only by position. A task passes arguments by name.")
        if each.arg not in given:
            raise Finding("fault", f"{function} needs the argument {each.arg}. Give it in python().")


def _choose(names: list[str]) -> str:
    return f"Choose from: {', '.join(names)}." if names else "It has none."
