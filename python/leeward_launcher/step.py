"""Calls one function, and says how it ended."""

from __future__ import annotations

import inspect
import json
import os
import signal
import sys
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import Any, Callable, NoReturn

import leeward
from leeward import _channel

from . import loading, values

#: The names by which the engine knows them, as `SIGNALS` has them.
SIGNALS = {leeward.Skip: "LeewardSkip", leeward.NotReady: "LeewardNotReady", leeward.Fail: "LeewardFail"}
LAUNCHER = os.path.dirname(os.path.abspath(__file__)) + os.sep
IMPORTLIB = loading.STANDARD_LIBRARY + "importlib" + os.sep
#: The supervisor shortens a message further, once it has masked the secrets in it.
MESSAGE_LENGTH = 200_000
EXITED_IN_IMPORT = (
    "A module exited as it was imported, so the function was never called. "
    'Put its script code under `if __name__ == "__main__":`.'
)


def run(find: Callable[[], Callable[..., Any]], description: dict[str, Any], channel: _channel.Channel) -> int:
    """Gives the exit code."""
    _channel.current = channel
    folder = os.getcwd()
    result: dict[str, Any]
    try:
        returned = _call(find, values.decode(description["arguments"]))
        result = {"returned": values.encode(returned)[: description["outputBytes"] + 1]}
    except SystemExit as leaving:
        if isinstance(leaving.code, int):
            return leaving.code
        result = failure(leaving, folder)
    except BaseException as error:
        result = failure(error, folder)
    flush()
    if channel.is_ours:
        channel.send({"result": result})
    return 0 if "returned" in result else 1


def _call(find: Callable[[], Callable[..., Any]], arguments: dict[str, Any]) -> Any:
    try:
        function = find()
    except SystemExit as leaving:
        if leaving.code in (None, 0):
            raise ImportError(EXITED_IN_IMPORT).with_traceback(leaving.__traceback__) from None
        raise
    try:
        returned = function(**arguments)
        if inspect.isawaitable(returned):
            import asyncio

            return asyncio.run(_awaited(returned))
    except SystemExit as leaving:
        if leaving.code in (None, 0):
            return None
        raise
    return returned


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def failure(error: BaseException, folder: str) -> dict[str, Any]:
    """Prints the traceback of a fault, and describes it by the deepest line that is the user's own."""
    try:
        message = str(error)[:MESSAGE_LENGTH]
    except Exception:
        message = ""
    said = {"message": message, "delay": vars(error).get("leeward_delay")}
    for kind, name in SIGNALS.items():
        if isinstance(error, kind):
            return {"threw": name, **said}
    if "leeward_where" in vars(error):
        # It passes on another tool's message, to which a traceback would add nothing.
        return {"threw": type(error).__name__, **said, "where": vars(error)["leeward_where"]}
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith(LAUNCHER):
        trace = trace.tb_next
    with suppress(Exception):
        traceback.print_exception(type(error), error, trace)
    return {"threw": type(error).__name__, **said, "where": place_of(error, folder)}


def place_of(error: BaseException, folder: str) -> str | None:
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    frames = [(code, line) for code, line in frames if not code.co_filename.startswith((LAUNCHER, IMPORTLIB, "<"))]
    own = [(code, line) for code, line in frames if not loading.is_installed(code.co_filename)]
    if not frames:
        return None
    code, line = (own or frames)[-1]
    return f"{code.co_filename.removeprefix(folder + os.sep)}, line {line}, in {code.co_name}"


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def run_from_folder(folder: str) -> NoReturn:
    """Runs a step in this process. Its messages pass through files, which leaves the terminal to a debugger."""
    with open(os.path.join(folder, "step.json"), encoding="utf-8") as file:
        description = json.load(file)
    call = description["call"]
    if "stopSignal" in call:
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.Signals[call["stopSignal"]]))
    with open(os.path.join(folder, "told"), "rb") as told, open(os.path.join(folder, "said"), "ab") as said:
        code = run(partial(loading.load_step, call), description, _channel.Channel(told, said))
    sys.exit(code)
