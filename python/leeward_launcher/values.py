"""Turns JSON into a function's arguments, and its result into JSON. A value that would change on the way is refused."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import math
import os
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

#: Beyond this, JavaScript cannot tell one integer from the next.
LARGEST_INTEGER = 2**53 - 1
DEEPEST = 64

ADVICE = {
    "set": "Use sorted() or list().",
    "frozenset": "Use sorted() or list().",
    "generator": "Use list().",
    "bytes": "Decode it, or use base64.",
    "timedelta": "Use total_seconds().",
    "ndarray": "Use tolist().",
    "Series": "Use tolist().",
    "DataFrame": "Use to_dict(), or store it and return its address.",
}


class InvalidOutput(Exception):
    pass


def decode(text: str) -> dict[str, Any]:
    return dict(json.loads(text, parse_int=_number))


def _number(digits: str) -> float:
    # JavaScript writes 1e20 with no point, and it is no exact integer.
    number = int(digits)
    return number if abs(number) <= LARGEST_INTEGER else float(digits)


def encode(value: object) -> str:
    return json.dumps(_plain(value, ()), ensure_ascii=False, separators=(",", ":"))


def _plain(value: Any, path: tuple[str | int, ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value, path)
    if isinstance(value, str):
        return _text(value, path)
    if isinstance(value, int):
        if abs(value) > LARGEST_INTEGER:
            _refuse(path, "is an integer too large for a JSON number to hold exactly. Use str().")
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            _refuse(path, f"is {float(value)}, which JSON cannot hold. Use a finite number or None.")
        return value
    if len(path) >= DEEPEST:
        _refuse(path[:3], f"is nested more than {DEEPEST} levels deep, or contains itself. Flatten it.")
    if isinstance(value, (list, tuple)):
        return [_plain(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        return {(name := _key(key, path)): _plain(item, (*path, name)) for key, item in value.items()}
    return _plain(_converted(value, path), path)


def _converted(value: Any, path: tuple[str | int, ...]) -> Any:
    # pandas' missing time is a datetime that does not equal itself.
    if isinstance(value, (datetime.date, datetime.time)) and value == value:
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if _is(value, "pydantic", "BaseModel") or _is(value, "pydantic.v1", "BaseModel"):
        if not hasattr(value, "model_dump"):
            return value.dict()
        _check_finite(value.model_dump(), path)
        return value.model_dump(mode="json")
    if _is(value, "decimal", "Decimal") or _is(value, "uuid", "UUID"):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    # NumPy counts a duration as an integer, and its widest float has no counterpart.
    if _is(value, "numpy", "generic") and value.dtype.kind in "biuf" and type(value.item()) is not type(value):
        return value.item()
    kind = type(value).__name__
    advice = ADVICE.get(kind, "Use a dict, a list, text or a number.")
    _refuse(path, f"is of type {kind}, which JSON cannot hold. {advice}")


def _check_finite(value: Any, path: tuple[str | int, ...]) -> None:
    """Pydantic would write some of these as null."""
    if isinstance(value, float):
        _plain(value, path)
    elif isinstance(value, (dict, list, tuple)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_finite(item, (*path, step))


def _is(value: object, module: str, name: str) -> bool:
    """Imports nothing: there can be no such value unless its module is loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _key(key: object, path: tuple[str | int, ...]) -> str:
    if not isinstance(key, str):
        _refuse(path, f"has a key of type {type(key).__name__}, and JSON's keys are text. Use str().")
    return _text(key, path)


def _text(text: str, path: tuple[str | int, ...]) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        _refuse(path, "holds half of a Unicode character, which UTF-8 cannot carry. Send binary data as base64.")
    return text


def _refuse(path: tuple[str | int, ...], problem: str) -> NoReturn:
    raise InvalidOutput(f"result{''.join(f'[{step!r}]' for step in path)} {problem}") from None
