"""Finds the faults in calls by reading the source. It runs no user code, so it needs none of their packages.

A call is at fault only if it would fail whatever its function may turn out to be.
"""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from . import inference, source
from .inference import Function, Instance, Scope, Values
from .source import Finding

#: What a wrapper can give its `kwargs` to, and be sure to have them back unchanged.
READERS = ("print", "repr", "str", "len", "format", "debug", "info", "warning", "error", "exception")


@dataclass(frozen=True)
class Arguments:
    #: The task's own.
    names: list[str]
    #: How many decorators add by position, and which they may add by name.
    positional: int = 0
    supplied: frozenset[str] = frozenset()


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


def _examine(module: str, path: str, given: list[str]) -> None:
    spec = source.find(module)
    if spec is None:
        raise Finding("absent", f"there is no module {module} in {os.getcwd()}, and {sys.executable} has none.")
    if not (file := spec.origin or "").endswith(".py"):
        return
    tree = source.parse(file)
    bindings = source.bindings_in(tree)
    name, *attributes = path.split(".")
    if name not in bindings:
        # A star import, a module's `__getattr__` or its `globals()` can supply any name.
        names = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        if "*" in bindings or "__getattr__" in bindings or "globals" in names:
            return
        functions = [
            each for each, [node, *_] in bindings.items() if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        ]
        raise Finding("fault", f"{file} has no function {name}. {_choose(functions)}")
    # A name may be defined by itself, or imported from a package that it is not in.
    with suppress(RecursionError, ImportError, ValueError):
        found = reduce(inference.attribute, attributes, Scope(tree, file, spec.parent).look_up(name))
        if fault := _fault_of(found, Arguments(given)):
            raise Finding("fault", fault)


def _if_all(faults: Iterable[str | None]) -> str | None:
    found = list(faults)
    return found[0] if found and all(found) else None


def _fault_of(callees: Values, arguments: Arguments) -> str | None:
    def fault_of(callee: object) -> str | None:
        if isinstance(callee, Instance):
            return _fault_of(inference.attribute([callee], "__call__"), arguments)
        if not isinstance(callee, Function):
            return None
        whole = Arguments(
            arguments.names, arguments.positional + len(callee.leading), arguments.supplied.union(callee.keywords)
        )
        return _signature_fault(callee, whole) or _forwarded_fault(callee, whole)

    return _if_all(map(fault_of, callees))


def _signature_fault(function: Function, arguments: Arguments) -> str | None:
    node, takes = function.node, function.node.args
    where = f"{getattr(node, 'name', 'lambda')}(), at line {node.lineno} of {function.scope.file},"
    positional = takes.posonlyargs + takes.args
    named = [each.arg for each in positional[max(arguments.positional, len(takes.posonlyargs)) :] + takes.kwonlyargs]
    unknown = [name for name in arguments.names if name not in named]
    if unknown and takes.kwarg is None:
        return f"{where} has no argument {unknown[0]}. {_choose(named)}"
    required = positional[arguments.positional : len(positional) - len(takes.defaults)]
    required += [each for each, default in zip(takes.kwonlyargs, takes.kw_defaults) if default is None]
    for each in required:
        if each in takes.posonlyargs:
            return f"{where} takes {each.arg} only by position. A task passes arguments by name."
        if each.arg not in arguments.names and each.arg not in arguments.supplied:
            return f"{where} needs the argument {each.arg}. Give it in python()."
    return None


def _forwarded_fault(wrapper: Function, arguments: Arguments) -> str | None:
    """Follows a wrapper's `**kwargs` into the function that it wraps."""
    takes = wrapper.node.args
    if takes.kwarg is None:
        return None
    kwargs, args = takes.kwarg.arg, takes.vararg and takes.vararg.arg
    scope = inference.enter(wrapper, [], {}, is_whole=False)
    nodes = list(ast.walk(wrapper.node))
    if sum(isinstance(node, ast.arg) and node.arg in (args, kwargs) for node in nodes) > 1 + bool(args):
        return None
    callees = {node: scope.evaluate(node.func) for node in nodes if isinstance(node, ast.Call)}
    calls = [node for node, values in callees.items() if any(getattr(each, "was_passed", False) for each in values)]
    keys = _keys_used(nodes, kwargs, calls)
    if keys is None or (args and args in source.bindings_in(wrapper.node)):
        return None
    own = {each.arg for each in takes.args + takes.kwonlyargs}
    names = [name for name in arguments.names if name not in own | keys]
    left_over = max(0, arguments.positional - len(takes.posonlyargs + takes.args))

    def fault_in(call: ast.Call) -> str | None:
        starred = [ast.unparse(each.value) for each in call.args if isinstance(each, ast.Starred)]
        spread = [ast.unparse(each.value) for each in call.keywords if each.arg is None]
        if starred not in ([], [args]) or spread != [kwargs]:
            return None
        positional = len(call.args) + len(starred) * (left_over - 1)
        supplied = arguments.supplied.union(keys, (each.arg for each in call.keywords if each.arg))
        return _fault_of(callees[call], Arguments(names, positional, supplied))

    return _if_all(map(fault_in, calls))


def _keys_used(nodes: list[ast.AST], kwargs: str, calls: list[ast.Call]) -> set[str] | None:
    """The names that a wrapper looks for in its `kwargs`, adds or takes out. None if it could be any."""
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    keys = set()
    for use in (parents[node] for node in nodes if isinstance(node, ast.Name) and node.id == kwargs):
        around = parents.get(use)
        key: ast.AST | None = None
        if isinstance(use, ast.FormattedValue) or (isinstance(use, ast.keyword) and not use.arg and around in calls):
            continue
        if isinstance(use, ast.Call) and ast.unparse(use.func).rpartition(".")[2] in READERS:
            continue
        if isinstance(use, ast.Subscript):
            key = use.slice
        elif isinstance(use, ast.Compare):
            key = use.left
        elif isinstance(use, ast.Attribute) and use.attr in ("get", "pop", "setdefault"):
            key = around.args[0] if isinstance(around, ast.Call) and around.args else None
        if not isinstance(key, ast.Constant):
            return None
        keys.add(str(key.value))
    return keys


def _choose(names: list[str]) -> str:
    return f"Choose from: {', '.join(names)}." if names else "It has none."
