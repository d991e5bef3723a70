"""Imports what steps may share.

A fork must behave as a new process would. So an import that reads an attempt's variables, or makes something that forks
cannot share, is given up. The launcher is then started again with only the libraries that it used, and each step
imports the user's modules for itself.
"""

from __future__ import annotations

import builtins
import importlib
import os
import random
import re
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType, ModuleType
from typing import Any

from . import loading

#: Kinds of value, by package and class, that each step needs its own of.
ONE_FOR_EACH_STEP = {
    ("random", "Random"),
    ("numpy", "Generator"),
    ("numpy", "RandomState"),
    ("uuid", "UUID"),
}


class Unshareable(BaseException):
    """Says what an import does. It is no `Exception`, so that a module's own handlers let it through."""


class Watch:
    """Watches an import for whatever would tie it to one step."""

    def __init__(self, function: str, step_variables: str) -> None:
        self.package = re.split("[.:]", function)[0]
        self.step_variables = re.compile(step_variables)
        self.found: str | None = None
        self.sets_variables = False
        self.library_threads = _threads()
        # What a sitecustomize made is in every fork, whatever is imported.
        self.first_threads = threading.active_count()
        self.first_modules = set(loading.own_modules())

    def has_more_threads(self) -> bool:
        return threading.active_count() > self.first_threads

    def new_own_modules(self) -> list[ModuleType]:
        return [module for file, module in loading.own_modules().items() if file not in self.first_modules]

    def refuse(self, reason: str) -> None:
        self.found = self.found or reason
        raise Unshareable(reason)

    def is_importing_own(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if frame is None:
            return False
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        return package == self.package or not loading.is_installed(frame.f_code.co_filename)

    @contextmanager
    def variables(self) -> Iterator[None]:
        watch, plain = self, type(os.environ)

        class Watched(plain):  # type: ignore[valid-type, misc]
            def __getitem__(self, name: str) -> Any:
                # Many libraries look for a temporary folder as they load, and any will do for them.
                is_harmless = name == "TMPDIR" and not watch.is_importing_own()
                if isinstance(name, str) and watch.step_variables.search(name) and not is_harmless:
                    watch.refuse(f"reads {name}")
                return super().__getitem__(name)

            def __iter__(self) -> Any:
                if watch.is_importing_own():
                    watch.refuse("reads the whole environment")
                return super().__iter__()

            def __setitem__(self, name: str, value: str) -> None:
                watch.sets_variables = watch.sets_variables or watch.is_importing_own()
                super().__setitem__(name, value)

        os.environ.__class__ = Watched
        try:
            yield
        finally:
            os.environ.__class__ = plain
        if self.found:
            self.refuse(self.found)

    @contextmanager
    def seeds(self) -> Iterator[None]:
        """A fork is seeded afresh, which would undo a module's own seed."""
        plain = random.seed
        is_seeded = False

        def watched(*given: Any, **options: Any) -> None:
            nonlocal is_seeded
            is_seeded = True
            plain(*given, **options)

        random.seed = watched
        try:
            yield
        finally:
            random.seed = plain
        if is_seeded or _numpy_is_seeded():
            self.refuse("seeds random numbers")

    @contextmanager
    def threads(self) -> Iterator[None]:
        """The threads that a library starts as it loads, it can do without. One that it starts for work, it cannot."""
        plain = builtins.__import__

        def watched(name: str, *rest: Any, **options: Any) -> Any:
            if name in sys.modules or not self.is_importing_own():
                return plain(name, *rest, **options)
            before = _threads()
            module = plain(name, *rest, **options)
            if loading.is_installed(loading.file_of(module) or ""):
                self.library_threads |= _threads() - before
            return module

        builtins.__import__ = watched
        try:
            yield
        finally:
            if builtins.__import__ is watched:
                builtins.__import__ = plain
        if self.has_more_threads() or _threads() - self.library_threads:
            self.refuse("starts a thread")


def import_module(call: dict[str, Any], watch: Watch) -> ModuleType:
    wanted = call["function"].partition(":")[0]
    if "preload" in call:
        # Only Leeward's own modules have one, and they are written to be forked.
        loading.load_step(call)
        return sys.modules[wanted]
    opened = _open_files()
    with watch.variables(), watch.seeds(), watch.threads():
        imported = importlib.import_module(wanted)
    if any(not stat.S_ISCHR(mode) for descriptor, mode in _open_files().items() if descriptor not in opened):
        watch.refuse("leaves a file or a connection open")
    for module in watch.new_own_modules():
        for name, value in vars(module).items():
            kind = type(value)
            if (str(kind.__module__).partition(".")[0], kind.__name__) in ONE_FOR_EACH_STEP:
                watch.refuse(f"keeps a {kind.__name__} in {module.__name__}.{name}")
    return imported


def import_libraries(names: list[str], watch: Watch) -> None:
    opened = _open_files()
    with watch.variables():
        for name in names:
            # The step imports it again, and reports whatever is wrong.
            with suppress(Exception):
                importlib.import_module(name)
    sockets = [each for each, mode in _open_files().items() if each not in opened and stat.S_ISSOCK(mode)]
    if sockets or watch.has_more_threads() or watch.new_own_modules():
        watch.refuse("uses a library that cannot be shared")


def libraries_after(watch: Watch) -> list[str]:
    # A module that sets a variable may be configuring a library, which must then be imported after it.
    return [] if watch.sets_variables else loading.installed_modules()


def reseed() -> None:
    """Python reseeds `random` in a fork by itself. NumPy does not."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def _numpy_is_seeded() -> bool:
    numpy_random = sys.modules.get("numpy.random")
    # `seed` drops the sequence that NumPy drew from the system.
    return numpy_random is not None and numpy_random.mtrand._rand._bit_generator._seed_seq is None


def _threads() -> set[str]:
    """Native ones too, where the system lists them."""
    try:
        return set(os.listdir("/proc/self/task"))
    except OSError:
        return set()


def _open_files() -> dict[int, int]:
    modes = {}
    for name in os.listdir("/dev/fd"):
        # One of them was the listing's own.
        with suppress(OSError):
            modes[int(name)] = os.fstat(int(name)).st_mode
    return modes
