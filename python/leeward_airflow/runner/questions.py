"""Asks Leeward. `lib/runtime/steps` has the questions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from leeward import _channel


class Refused(Exception):
    """Leeward will not do what a task asked."""


def ask(name: str, **fields: Any) -> Any:
    reply = _channel.ask({"ask": name, **fields})
    if "refused" in reply:
        raise Refused(reply["refused"])
    return reply["answer"]


def earlier_runs(state: str | None = None) -> Iterator[dict[str, Any]]:
    """The runs of this DAG with earlier dates, latest first."""
    page = ask("earlierRuns", state=state, limit=1)
    while True:
        yield from page["items"]
        if "next" not in page:
            return
        page = ask("earlierRuns", state=state, limit=100, after=page["next"])
