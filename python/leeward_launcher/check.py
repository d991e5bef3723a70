"""Finds the faults in calls that can be seen without making them."""

from __future__ import annotations

import inspect
import json
import os
import sys
from typing import Any

from . import loading, step


def report() -> None:
    """Reads a list of calls, and writes to descriptor 3 what is wrong with each. An import may print what it likes."""
    calls = json.loads(sys.stdin.buffer.read())
    with open(3, "w", encoding="utf-8") as findings:
        json.dump([_examine(call["function"], call["names"]) for call in calls], findings)
    step.flush()
    # A module may have started a thread that never ends.
    os._exit(0)


def _examine(name: str, given: list[str]) -> dict[str, Any]:
    """A `fault` would fail the step anywhere. A `doubt` may come from this machine's packages or variables."""
    module, _, path = name.partition(":")
    folder = os.getcwd()
    try:
        __import__(module)
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            return {"absent": f"there is no module {error.name} in {folder}, and {sys.executable} has none installed."}
        place = step.place_of(error, folder)
        described = f"importing {module} raises {type(error).__name__}: {error}" + (f" ({place})." if place else ".")
        return {"fault" if isinstance(error, SyntaxError) else "doubt": described}
    try:
        function = loading.load(name)
    except (AttributeError, TypeError):
        members = vars(sys.modules[module]).items()
        names = [key for key, value in members if callable(value) and getattr(value, "__module__", None) == module]
        return {"fault": f"{module} has no function {path}. {_choose(names)}"}
    try:
        # A decorator may supply arguments of its own, so only the outermost signature is certain.
        signature = inspect.signature(function, follow_wrapped=False)
    except (ValueError, TypeError):
        return {}
    parameters = signature.parameters.values()
    named = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    unknown = [each for each in given if each not in named]
    if unknown and all(each.kind is not each.VAR_KEYWORD for each in parameters):
        return {"fault": f"{path}() has no argument {unknown[0]!r}. {_choose(named)}"}
    try:
        signature.bind(**dict.fromkeys(given))
    except TypeError as error:
        return {"fault": f"{path}() cannot be called with these arguments: {error}."}
    return {}


def _choose(names: list[str]) -> str:
    return f"Choose from: {', '.join(names)}." if names else "It has none."
