"""Finds a step's function, and tells the user's own files from installed ones."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from functools import reduce
from importlib.machinery import SourceFileLoader
from typing import Any, Callable

LEEWARD = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def is_installed(file: str) -> bool:
    return file.startswith((STANDARD_LIBRARY, LEEWARD, "<")) or any(
        part in PACKAGE_FOLDERS for part in file.split(os.sep)
    )


def begin() -> None:
    """Makes the working directory importable, as `python -m` does."""
    sys.path.insert(0, os.getcwd())
    write = SourceFileLoader.set_data

    # Python judges bytecode by its source's size and whole second, so it can miss a file that is saved twice.
    def write_if_installed(loader: SourceFileLoader, path: str, *rest: Any, **options: Any) -> None:
        if is_installed(path) and not path.startswith(LEEWARD):
            write(loader, path, *rest, **options)

    SourceFileLoader.set_data = write_if_installed  # type: ignore[method-assign, assignment]


def load(name: str) -> Callable[..., Any]:
    """Imports `module:function`."""
    module, _, path = name.partition(":")
    found: Any = reduce(getattr, path.split("."), importlib.import_module(module))
    if not callable(found):
        raise TypeError(f"{name} is no function, but a value of type {type(found).__name__}")
    function: Callable[..., Any] = found
    return function


def load_step(call: dict[str, Any]) -> Callable[..., Any]:
    """Runs the call's preload, if it has one, and then imports its function."""
    if preload := call.get("preload"):
        load(preload["function"])(**preload["arguments"])
    return load(call["function"])


def file_of(module: object) -> str | None:
    # A lazy module would load itself on `getattr`.
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return file if isinstance(file, str) else None


def own_modules() -> dict[str, Any]:
    """The user's modules that have been imported, by file."""
    files = ((file_of(module), module) for module in list(sys.modules.values()))
    return {os.path.abspath(file): module for file, module in files if file and not is_installed(file)}


def installed_modules() -> list[str]:
    """Those whose packages were imported whole."""
    return [
        name
        for name, module in list(sys.modules.items())
        if is_installed(file_of(module) or "") and name.partition(".")[0] in sys.modules and name != "__main__"
    ]


def sources() -> list[str]:
    """What must be unchanged for the imports to be current. Installing a package changes its folder."""
    folders = [path for path in sys.path if os.path.basename(path) in PACKAGE_FOLDERS and os.path.isdir(path)]
    return [*own_modules(), *folders]


def files_behind(error: BaseException) -> list[str]:
    """The user's files in which an import stopped. Python has forgotten their modules."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        files.append(error.filename)
    return [file for file in files if not is_installed(file) and os.path.isfile(file)]
