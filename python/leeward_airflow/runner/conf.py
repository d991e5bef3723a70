"""A run's `conf`, as Leeward's parameters.

Those are JSON as JavaScript holds it, so an integer beyond 2**53 travels as its digits.
One more parameter says where those are.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import leeward

INTEGERS = "leeward_integers"


def _leaves(value: Any, path: list[Any]) -> Iterator[tuple[list[Any], Any, Any]]:
    """Each as its path, what holds it, and its key there."""
    for key, inner in list(value.items() if isinstance(value, dict) else enumerate(value)):
        if isinstance(inner, (dict, list)):
            yield from _leaves(inner, [*path, key])
        else:
            yield [*path, key], value, key


def as_params(conf: dict[str, Any], typed: list[str] | None) -> dict[str, Any]:
    """`typed` names the other DAG's parameters that have a schema. It is None for a DAG that is not of this folder."""
    params = deepcopy(conf)
    for path, holder, key in _leaves(params, []):
        if not isinstance(holder[key], int) or abs(holder[key]) < 2**53:
            continue
        if typed is None or path[0] in typed:
            why = "a DAG outside its folder" if typed is None else "a Param that has a schema"
            raise leeward.Fail(
                f'"{path[0]}" in its conf has the integer {holder[key]}, which is too large for {why}. Pass it as text.'
            )
        holder[key] = str(holder[key])
        params[INTEGERS] = [*params.get(INTEGERS, ()), path]
    return params


class Conf(dict[str, Any]):
    """The parameters that the run was given. One that was left to its default is found too, when named."""

    def __init__(self, run: dict[str, Any]) -> None:
        self._params: dict[str, Any] = deepcopy(run.get("params", {}))
        integers = self._params.pop(INTEGERS, [])
        for path, holder, key in _leaves(self._params, []):
            # Someone may have edited the value, to run it again.
            if path in integers and re.fullmatch(r"-?\d+", str(holder[key])):
                holder[key] = int(holder[key])
        super().__init__({name: self._params[name] for name in run.get("givenParams", ()) if name != INTEGERS})

    def __missing__(self, name: str) -> Any:
        return self._params[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """A virtualenv operator pickles it for an interpreter that does not have this class."""
        return dict, (dict(self),)
