"""The user's own modules, and what can be known of their values without running them."""

from __future__ import annotations

import ast
import os
import pkgutil
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from .findings import Place

#: Stands for a part of a text that is known only as the code runs.
UNKNOWN = "\0"

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_IMPORTS = re.compile(r"\b(import_module|import_string|__import__)$")
_SAME_PATH = {"str", "os.fspath", "os.path.abspath", "os.path.realpath", "os.path.normpath"}


class Module:
    def __init__(self, path: Path, values: dict[str, Any] | None, shown_as: Place) -> None:
        """`values` are its globals, or None if only a task imports it. If `shown_as` has a line, all of it is there."""
        self.path, self.is_loaded = path, values is not None
        self.source = _opened(path).read_bytes()
        self.tree = ast.parse(self.source)
        self.nodes = list(ast.walk(self.tree))
        self._shown_as = shown_as
        self._values = values or {"__file__": str(path)}
        self._parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self._imported: dict[str, str] = {}
        self._bound: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.ImportFrom):
                self._imported.update({each.asname or each.name: f"{node.module}.{each.name}" for each in node.names})
            elif isinstance(node, ast.Import):
                self._imported.update({each.asname: each.name for each in node.names if each.asname})
            elif isinstance(node, ast.arg):
                self._bound[next(self._scopes(node)), node.arg].append(node)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bound[next(self._scopes(node)), node.id].append(self._parents[node])

    def place(self, node: ast.AST) -> Place:
        return Place(self._shown_as.file, self._shown_as.line or getattr(node, "lineno", None))

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            if isinstance(node, _SCOPES):
                yield node

    def full_name(self, node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"{self.full_name(node.value)}.{node.attr}"
        return self._imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    def value_of(self, node: ast.AST) -> object:
        """What a global name, or one in a module, was loaded as. It sets off no lazy import."""
        if isinstance(node, ast.Name):
            return self._values.get(node.id)
        if isinstance(node, ast.Attribute) and type(holder := self.value_of(node.value)) is ModuleType:
            return vars(holder).get(node.attr)
        return None

    def forget_texts(self, but: set[str]) -> None:
        """From now on, other strings among its globals are worked out from its code."""
        self._values = {
            name: value
            for name, value in self._values.items()
            if type(value) is not str or value in but or name == "__file__"
        }

    def texts(self) -> Iterator[tuple[ast.AST, str]]:
        """Its strings, without docstrings."""
        for node in self.nodes:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and not isinstance(self.parent(node), ast.Expr):
                yield node, self.text_of(node)

    def text_of(self, node: ast.AST, within: tuple[ast.AST, ...] = ()) -> str:
        """The string or path that an expression gives."""

        def of(part: ast.AST) -> str:
            return UNKNOWN if part in within else self.text_of(part, (*within, node))

        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name):
                scope = next((scope for scope in self._scopes(node) if (scope, name) in self._bound), self.tree)
                match self._bound.get((scope, name), []):
                    case [] | [ast.Assign() | ast.AnnAssign()] if scope is self.tree and name in self._values:
                        value = self._values[name]
                        return str(value) if type(value) is str or isinstance(value, PurePath) else UNKNOWN
                    case [ast.Assign(value=given) | ast.AnnAssign(value=ast.AST() as given)]:
                        return of(given)
            case ast.JoinedStr(values=parts):
                return "".join(map(of, parts))
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return of(inner)
            case ast.BinOp(op=ast.Add()):
                return of(node.left) + of(node.right)
            case ast.BinOp(op=ast.Mod()):
                return re.sub(r"%(\(\w+\))?[-#+ .\d]*[a-zA-Z]", UNKNOWN, of(node.left))
            case ast.Call(func=ast.Attribute(value=inner, attr="format")):
                return re.sub(r"\{.*?\}", UNKNOWN, of(inner))
            case ast.BinOp(op=ast.Div()):
                return os.path.join(of(node.left), of(node.right))
            case ast.Attribute(attr="parent"):
                return os.path.dirname(of(node.value)) or UNKNOWN
            case ast.Subscript(value=ast.Attribute(value=inner, attr="parents"), slice=ast.Constant(value=int(up))):
                parents = PurePath(of(inner)).parents
                return str(parents[up]) if up < len(parents) - 1 else UNKNOWN
            case ast.Call(func=ast.Attribute(value=inner, attr="resolve" | "absolute" | "as_posix"), args=[]):
                return of(inner)
            case ast.Call(func=ast.Attribute(value=inner, attr="joinpath")):
                return os.path.join(of(inner), *map(of, node.args))
            case ast.Call(args=[first, *others]):
                function = self.full_name(node.func)
                if function in ("os.path.join", "pathlib.Path", *_SAME_PATH):
                    return os.path.join(of(first), *map(of, others))
                if function == "os.path.dirname":
                    return os.path.dirname(of(first)) or UNKNOWN
        return UNKNOWN

    def imports(self, root: Path) -> Iterator[tuple[ast.AST, Path]]:
        """The files under `root` that its imports could mean."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                start, names = root, [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level < len(self.path.parents):
                start = self.path.parents[node.level - 1] if node.level else root
                names = [f"{node.module or ''}.{each.name}" for each in node.names]
            elif isinstance(node, ast.Call) and node.args and _IMPORTS.search(self.full_name(node.func)):
                start, names = root, _modules_like(self.text_of(node.args[0]), root)
            else:
                continue
            for parts in (name.strip(".").split(".") for name in names):
                # The folder comes last on the path, so it hides no package.
                if start == root and parts[0] in sys.modules and not _is_under(sys.modules[parts[0]], root):
                    continue
                for stem in (start.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                    files = (Path(f"{stem}.py"), stem / "__init__.py")
                    yield from ((node, file) for file in files if _opened(file).is_file())


def _modules_like(name: str, root: Path) -> list[str]:
    """Where the end of a name varies, it may be any module of the package before it."""
    known, varies, _ = name.partition(UNKNOWN)
    package, _, start = known.rpartition(".")
    if not re.fullmatch(r"\w[\w.]*", package if varies else name):
        return []
    if not varies:
        return [name]
    found = pkgutil.iter_modules([str(root.joinpath(*package.split(".")))])
    return [f"{package}.{each.name}" for each in found if each.name.startswith(start)]


def _is_under(module: Any, root: Path) -> bool:
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return any(Path(place).is_relative_to(root) for place in places)


def _opened(path: Path) -> Path | zipfile.Path:
    """A path may lead into a zip file."""
    archive = next((parent for parent in path.parents if parent.suffix == ".zip" and parent.is_file()), None)
    return zipfile.Path(archive, path.relative_to(archive).as_posix()) if archive else path
