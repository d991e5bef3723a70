"""The user's own modules, and what can be known of their values without running them."""

from __future__ import annotations

import ast
import os
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from .findings import Place

#: Stands for a part of a text that is known only as the code runs.
UNKNOWN = "\0"

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_SAME_PATH = {"str", "os.fspath", "os.path.abspath", "os.path.realpath", "os.path.normpath"}


class Module:
    def __init__(self, folder: Path, path: Path, values: dict[str, Any] | None) -> None:
        """`values` are its globals, or None if only a task imports it."""
        self.path, self.is_loaded = path, values is not None
        self.source = _read(path)
        self.tree = ast.parse(self.source)
        self.nodes = list(ast.walk(self.tree))
        self._file = path.relative_to(folder).as_posix()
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
        return Place(self._file, getattr(node, "lineno", None))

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
                        return str(value) if isinstance(value, (str, PurePath)) else UNKNOWN
                    case [ast.Assign(value=given) | ast.AnnAssign(value=ast.AST() as given)]:
                        return of(given)
            case ast.JoinedStr(values=parts):
                return "".join(map(of, parts))
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return of(inner)
            case ast.BinOp(op=ast.Add()):
                return of(node.left) + of(node.right)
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
        """The files under `root` that its import statements could mean."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                start, names = root, [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level < len(self.path.parents):
                start = self.path.parents[node.level - 1] if node.level else root
                names = [f"{node.module or ''}.{each.name}" for each in node.names]
            else:
                continue
            for parts in (name.strip(".").split(".") for name in names):
                # The folder comes last on the path, so it hides no package.
                if start == root and parts[0] in sys.modules and not _is_under(sys.modules[parts[0]], root):
                    continue
                for stem in (start.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                    yield from ((node, file) for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file())


def _is_under(module: Any, root: Path) -> bool:
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return any(Path(place).is_relative_to(root) for place in places)


def _read(path: Path) -> bytes:
    if path.exists():
        return path.read_bytes()
    archive = next(parent for parent in path.parents if parent.is_file())
    return zipfile.Path(archive, path.relative_to(archive).as_posix()).read_bytes()


def own_modules(folder: Path, loaded: dict[str, str]) -> list[Module]:
    """Those of the folder that a file has imported, given by name, and those that its tasks will."""
    found = {
        Path(file): Module(folder, Path(file), vars(sys.modules[name]))
        for name, file in sorted(loaded.items(), key=lambda pair: pair[1])
        if file.endswith(".py") and Path(file).is_relative_to(folder)
    }
    modules, seen = list(found.values()), set(found)
    for module in modules:
        for _, path in module.imports(folder):
            if path not in seen and path.is_relative_to(folder):
                seen.add(path)
                modules.append(Module(folder, path, None))
    return modules
