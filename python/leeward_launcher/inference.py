"""Works out from the source what a name stands for, through imports, decorators and partial calls.

Each answer is a list of all that it may be, in which None is something that only running could tell.
"""

from __future__ import annotations

import ast
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Union

from . import loading, source

#: Decorators that pass on their arguments, in ways that their source does not show. Each may be given options first.
TRANSPARENT = frozenset(
    [
        "builtins.staticmethod",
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
#: The functions that give back one of their arguments, and which.
GIVES_BACK = {"functools.update_wrapper": 0, "typing.cast": 1, "unchanged": 0}
#: The functions that give another of these.
GIVES = {"functools.wraps": "unchanged", "contextlib.contextmanager": "makes unchanged", "makes unchanged": "unchanged"}
KNOWN = {*TRANSPARENT, *GIVES_BACK, *GIVES, "functools.partial"}
#: What changes the arguments that a function takes, once it has been defined.
SIGNATURE_ATTRIBUTES = ("__code__", "__defaults__", "__kwdefaults__")

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda]
Values = list[Any]


@dataclass(frozen=True)
class Function:
    node: Definition
    scope: Scope
    #: The arguments that it has already been given, as a method or by `partial`.
    leading: tuple[Values, ...] = ()
    keywords: dict[str, Values] = field(default_factory=dict)
    #: Whether it came as an argument, as what a decorator wraps does.
    was_passed: bool = False


@dataclass(frozen=True)
class Instance:
    of: Scope
    #: The call of its `__init__`.
    made_in: list[Scope]


@dataclass(frozen=True)
class Scope:
    """A module, a class, or one call of a function. A module that has not been read is its dotted name."""

    node: ast.AST
    file: str
    package: str | None
    outer: Scope | None = None
    given: dict[str, Values] = field(default_factory=dict)

    def inner(self, node: ast.AST, given: dict[str, Values] | None = None) -> Scope:
        # A method does not see the names of its class.
        outer = self.outer if isinstance(self.node, ast.ClassDef) else self
        return replace(self, node=node, outer=outer, given=given or {})

    def look_up(self, name: str) -> Values:
        bindings = source.bindings_in(self.node)
        found = self.given.get(name, []) + [each for node in bindings.get(name, []) for each in self._bound(name, node)]
        if found:
            return found
        if self.outer:
            return self.outer.look_up(name)
        return [None if "*" in bindings else f"builtins.{name}"]

    def _bound(self, name: str, node: ast.AST) -> Values:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            values: Values = [Function(node, self)]
            for decorator in reversed(node.decorator_list):
                values = call(self.evaluate(decorator), [values], {})
            return values
        if isinstance(node, ast.ClassDef):
            is_plain = not (node.bases or node.keywords or node.decorator_list or "__new__" in source.bindings_in(node))
            return [self.inner(node) if is_plain else None]
        if isinstance(node, ast.Import):
            return [next((alias.name for alias in node.names if alias.asname == name), name)]
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), self.package)
            original = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            # A package that imports from itself means one of its modules.
            is_own = module == self.package and self.file.endswith("__init__.py")
            return [f"{module}.{original}"] if is_own else attribute([module], original)
        return self.evaluate(node.value) if isinstance(node, ast.Assign) else [None]

    def evaluate(self, node: ast.expr | None) -> Values:
        if isinstance(node, ast.Name):
            return self.look_up(node.id)
        if isinstance(node, ast.Attribute):
            return attribute(self.evaluate(node.value), node.attr)
        if isinstance(node, ast.Lambda):
            return [Function(node, self)]
        if isinstance(node, ast.IfExp):
            holds = self._decide(node.test)
            sides = [side for side, when in ((node.body, True), (node.orelse, False)) if holds in (when, None)]
            return [value for side in sides for value in self.evaluate(side)]
        if isinstance(node, ast.Call):
            keywords = {each.arg: self.evaluate(each.value) for each in node.keywords if each.arg}
            if len(keywords) == len(node.keywords) and not any(isinstance(each, ast.Starred) for each in node.args):
                return call(self.evaluate(node.func), [self.evaluate(each) for each in node.args], keywords)
        return [node if isinstance(node, ast.Constant) else None]

    def _decide(self, test: ast.expr) -> bool | None:
        """Only the tests by which a decorator tells whether it has been given its function, or options."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            holds = self._decide(test.operand)
            return holds if holds is None else not holds
        for name, values in self.given.items():
            forms = {name: True, f"callable({name})": True, f"{name} is not None": True, f"{name} is None": False}
            if (when_given := forms.get(ast.unparse(test))) is None or name in source.bindings_in(self.node):
                continue
            if all(isinstance(value, Function) for value in values):
                return when_given
            if all(isinstance(value, ast.Constant) and value.value is None for value in values):
                return not when_given
        return None

    def returns(self, statements: list[ast.stmt]) -> Iterator[ast.Return]:
        """Those that can be reached."""
        for statement in statements:
            if isinstance(statement, ast.If) and (holds := self._decide(statement.test)) is not None:
                taken = statement.body if holds else statement.orelse
                yield from self.returns(taken)
                if taken and isinstance(taken[-1], ast.Return):
                    return
            else:
                yield from _returns_in(statement)


def _returns_in(node: ast.AST) -> Iterator[ast.Return]:
    if isinstance(node, ast.Return):
        yield node
    elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        for child in ast.iter_child_nodes(node):
            yield from _returns_in(child)


def module_scope(name: str) -> Scope | None:
    spec = source.find(name)
    if spec is None or not (file := spec.origin or "").endswith(".py"):
        return None
    try:
        return Scope(source.parse(file), file, spec.parent)
    except source.Finding:
        if loading.is_installed(file):
            return None
        raise


def attribute(owners: Values, name: str) -> Values:
    return [value for owner in owners for value in _attribute(owner, name)]


def _attribute(owner: object, name: str) -> Values:
    if isinstance(owner, str):
        dotted = f"{owner}.{name}"
        scope = None if dotted in KNOWN else module_scope(owner)
        return scope.look_up(name) if scope and name in source.bindings_in(scope.node) else [dotted]
    if isinstance(owner, Scope):
        return owner.look_up(name) if name in source.bindings_in(owner.node) else [None]
    if not isinstance(owner, Instance):
        return [None]
    stores = _stores(owner.of.node, name)
    if not stores:
        [definition, *_] = source.bindings_in(owner.of.node).get(name, [owner.of.node])
        if not isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)) or definition.decorator_list:
            return [None]
        return _partial(owner.of.look_up(name), [[owner]], {})
    for init in owner.made_in:
        for statement in ast.walk(init.node):
            if isinstance(statement, ast.Assign) and statement.targets == stores:
                return init.evaluate(statement.value)
    return [None]


def _stores(scope: ast.AST, *names: str) -> list[ast.Attribute]:
    attributes = (node for node in ast.walk(scope) if isinstance(node, ast.Attribute))
    return [node for node in attributes if node.attr in names and isinstance(node.ctx, ast.Store)]


def _partial(functions: Values, leading: list[Values], keywords: dict[str, Values]) -> Values:
    return [
        replace(each, leading=(*each.leading, *leading), keywords={**each.keywords, **keywords})
        if isinstance(each, Function)
        else None
        for each in functions
    ]


def enter(function: Function, arguments: list[Values], keywords: dict[str, Values], is_whole: bool = True) -> Scope:
    """The scope of a call. Unless all its arguments are known, no default is taken to apply."""
    takes = function.node.args
    positional = [each.arg for each in takes.posonlyargs + takes.args]
    given: dict[str, Values] = {each.arg: [None] for each in ast.walk(takes) if isinstance(each, ast.arg)}
    if is_whole:
        defaults = zip(reversed(positional), reversed(takes.defaults))
        given.update((name, [value]) for name, value in defaults if isinstance(value, ast.Constant))
    passed = {**function.keywords, **keywords, **dict(zip(positional, [*function.leading, *arguments]))}
    for name in given.keys() & passed.keys():
        given[name] = [replace(each, was_passed=True) if isinstance(each, Function) else each for each in passed[name]]
    return function.scope.inner(function.node, given)


def call(callees: Values, arguments: list[Values], keywords: dict[str, Values]) -> Values:
    return [value for callee in callees for value in _call(callee, arguments, keywords)] or [None]


def _call(callee: object, arguments: list[Values], keywords: dict[str, Values]) -> Values:
    if isinstance(callee, str):
        return _call_known(callee, arguments, keywords)
    if isinstance(callee, Instance):
        return call(_attribute(callee, "__call__"), arguments, keywords)
    if isinstance(callee, Scope):
        made = Instance(callee, [])
        inits = _attribute(made, "__init__")
        if len(inits) == 1 and isinstance(inits[0], Function):
            made.made_in.append(enter(inits[0], arguments, keywords))
        return [made]
    if not isinstance(callee, Function) or isinstance(node := callee.node, ast.AsyncFunctionDef):
        return [None]
    scope = enter(callee, arguments, keywords)
    if isinstance(node, ast.Lambda):
        return scope.evaluate(node.body)
    if _stores(node, *SIGNATURE_ATTRIBUTES):
        return [None]
    return [value for each in scope.returns(node.body) for value in scope.evaluate(each.value)] or [None]


def _call_known(name: str, arguments: list[Values], keywords: dict[str, Values]) -> Values:
    if name in TRANSPARENT:
        # A function that comes with other arguments is one of the options.
        is_alone = len(arguments) == 1 and not keywords
        if is_alone and not all(isinstance(each, ast.Constant) for each in arguments[0]):
            return [each if isinstance(each, (Function, Instance)) else None for each in arguments[0]]
        return ["unchanged"]
    if name == "functools.partial" and arguments:
        return _partial(arguments[0], arguments[1:], keywords)
    if GIVES_BACK.get(name, len(arguments)) < len(arguments):
        return arguments[GIVES_BACK[name]]
    return [GIVES.get(name)]
