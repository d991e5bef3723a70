"""Finds out whether reading a DAG's file only computes, so that one reading can serve every task.

The file is read in a fork that watches each call. The fork exits just before any call that could see or change the
world: the clock, chance, a file, the network, a variable. So whatever is unknown counts as unsafe, and
nothing is done twice.
"""

from __future__ import annotations

import functools
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from leeward_launcher.loading import LEEWARD, STANDARD_LIBRARY, is_installed

TRIAL_SECONDS = 10

# The modules whose native functions only compute, and some such functions of other modules.
COMPUTING_MODULES = frozenset(
    [
        "builtins",
        "datetime",
        "zoneinfo",
        "re",
        "_sre",
        "math",
        "itertools",
        "collections",
        "_collections",
        "_functools",
        "_operator",
        "_abc",
        "_json",
        "_string",
        "_typing",
        "_contextvars",
        "_warnings",
        "_weakref",
        "_pendulum",
        "pendulum._pendulum",
    ]
)
COMPUTING_FUNCTIONS = frozenset(
    ["fspath", "_path_normpath", "_path_splitroot_ex", "intern", "_getframe", "acquire", "release"]
)
# These are looked for by name too, since calls into compiled libraries such as pandas cannot be seen.
CHANGING = frozenset(["now", "utcnow", "today", "random", "print", "input"])
# The parts of Airflow itself that tell a file about the world.
TELLING = ("variable.py", "connection.py", "hook.py", "dag_parsing_context.py")


@functools.cache
def is_airflow(file: str) -> bool:
    """Its core reads the clock for its bookkeeping. Providers are watched, since some operators draw a token."""
    return is_installed(file) and "/airflow/" in file and "/airflow/providers/" not in file


def is_watched(frame: FrameType | None) -> bool:
    """The standard library counts as part of whatever called it."""
    while frame:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib") or is_airflow(file):
            return False
        if "-packages/" in file or not file.startswith((STANDARD_LIBRARY, "<")):
            return not file.startswith(LEEWARD)
        frame = frame.f_back
    return False


def only_computes(function: Any) -> bool:
    owner = function.__self__
    module = function.__module__ or (owner if isinstance(owner, type) else type(owner)).__module__
    return function.__name__ not in CHANGING and (
        module in COMPUTING_MODULES or function.__name__ in COMPUTING_FUNCTIONS
    )


def may_enter(frame: FrameType) -> bool:
    code = frame.f_code
    if is_airflow(code.co_filename):
        return not (code.co_filename.endswith(TELLING) or code.co_name in CHANGING) or not is_watched(frame.f_back)
    names = (*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str)))
    return is_installed(code.co_filename) or CHANGING.isdisjoint(names)


def is_harmless(frame: FrameType, event: str, function: Any) -> bool:
    if event == "c_call":
        return only_computes(function) or not is_watched(frame)
    return event != "call" or may_enter(frame)


class Watch:
    def __init__(self) -> None:
        # A library may do as it likes while it is imported.
        self.importing: FrameType | None = None

    def __call__(self, frame: FrameType, event: str, function: Any) -> None:
        if self.importing:
            if event == "return" and frame is self.importing:
                self.importing = None
        elif event == "call" and frame.f_code.co_name == "<module>" and is_installed(frame.f_code.co_filename):
            self.importing = frame
        elif not is_harmless(frame, event, function):
            os._exit(1)


def is_repeatable(read: Callable[[], bool]) -> bool:
    """`read` says whether it succeeded."""
    child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.set_wakeup_fd(-1)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        # Airflow's own timeout has the real-time alarm.
        signal.setitimer(signal.ITIMER_PROF, TRIAL_SECONDS)
        opened = os.listdir("/dev/fd")
        sys.setprofile(Watch())
        succeeded = read()
        sys.setprofile(None)
        if succeeded and threading.active_count() == 1 and os.listdir("/dev/fd") == opened:
            os._exit(0)
    finally:
        os._exit(1)
