"""Notes what loading a DAG file reads: modules, other files, folders and environment variables."""

from __future__ import annotations

import hashlib
import os
import site
import sys
from pathlib import Path
from typing import Any

from .findings import Place, place_in

_INSTALLED = tuple(
    os.path.join(path, "")
    for path in [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__)]
)
# As it was given, before this program or Airflow changed any of it.
_ENVIRONMENT = dict(os.environ)
_PASSING = ("/proc/", "/sys/", "/dev/")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def fingerprint(kind: str, name: str) -> str | None:
    """A value that changes when the input does. None stands for one that is not there."""
    try:
        if kind == "variable":
            return digest(os.fsencode(_ENVIRONMENT[name]))
        if kind == "folder":
            return digest(repr(sorted(set(os.listdir(name)) - {"__pycache__"})).encode())
        if kind == "path":
            return "there" if os.path.exists(name) else None
        return digest(Path(name).read_bytes())
    except (KeyError, OSError):
        return None


def is_installed(path: str, folder: Path) -> bool:
    """Whether a file belongs to Python or one of its packages, rather than to the user."""
    return path.startswith(_INSTALLED) and not path.startswith(os.path.join(folder, ""))


class Inputs:
    """Its hooks cannot be removed, so it is for a process that loads one file and exits."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: set[tuple[str, str]] = set()
        self._watching = True
        #: The environment variables that the user's own code asks for, by where it does.
        self.own_variables: dict[Place, set[str]] = {}
        self._modules_before = set(sys.modules)
        self._scratch = os.environ["AIRFLOW_HOME"]
        sys.addaudithook(self._on_event)
        stat, getitem = os.stat, type(os.environ).__getitem__

        def noting_stat(path: Any, *args: Any, **options: Any) -> os.stat_result:
            self._note("path", path)
            return stat(path, *args, **options)

        def noting_getitem(environment: Any, name: Any) -> Any:
            if self._watching and isinstance(name, str):
                self._seen.add(("variable", name))
                self._note_reader(name)
            return getitem(environment, name)

        os.stat = noting_stat
        type(os.environ).__getitem__ = noting_getitem  # type: ignore[method-assign]

    def _note_reader(self, name: str) -> None:
        # A read by name is either direct, or through os.getenv() or os.environ.get().
        frame = sys._getframe(2)
        while frame.f_back and frame.f_code.co_name in ("get", "getenv", "__contains__"):
            frame = frame.f_back
        place = place_in(self._folder, frame.f_code.co_filename, frame.f_lineno)
        if place:
            self.own_variables.setdefault(place, set()).add(name)

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not args[2] & os.O_WRONLY:
            self._note("file", args[0])
        elif event in ("os.listdir", "os.scandir") and "importlib" not in sys._getframe(1).f_code.co_filename:
            self._note("folder", args[0])
        elif event == "import":
            # A module of this name would be found first, if someone added it.
            stem = os.path.join(self._folder, args[0].partition(".")[0])
            self._note("path", stem)
            self._note("path", f"{stem}.py")

    def _note(self, kind: str, path: object) -> None:
        if not self._watching or not isinstance(path, (str, os.PathLike)):
            return
        name = os.path.abspath(path)
        if not (
            name.startswith((*_PASSING, self._scratch)) or "__pycache__" in name or is_installed(name, self._folder)
        ):
            self._seen.add((kind, name))

    def new_modules(self) -> dict[str, str]:
        """The file of each module that has been imported since the start."""
        new = {name: module for name, module in list(sys.modules.items()) if name not in self._modules_before}
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in new.items()}
        return {name: file for name, file in files.items() if isinstance(file, str)}

    def finish(self) -> list[tuple[str, str, str | None]]:
        for file in self.new_modules().values():
            self._note("file", file)
        self._watching = False
        return [(kind, name, fingerprint(kind, name)) for kind, name in sorted(self._seen)]
