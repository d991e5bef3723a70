"""XComs. Leeward keeps each value as JSON text that it never parses, so nothing in it is rounded."""

from __future__ import annotations

import json
import math
from typing import Any

from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms

from .logs import masked
from .questions import Refused, ask, earlier_runs

ALL = 1_000_000
SHOWN_LENGTH = 2_000


def is_exact(value: Any) -> bool:
    """Whether JavaScript would hold it unchanged."""
    if isinstance(value, (dict, list)):
        return all(map(is_exact, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, (int, float)) or (abs(value) < 2**53 and math.isfinite(value))


def shown(value: Any) -> Any:
    """A return value as people see it. Other tasks read the XCom itself."""
    text = json.dumps(value, ensure_ascii=False)
    hidden = masked(text)
    if len(hidden) > SHOWN_LENGTH:
        return f"{hidden[:SHOWN_LENGTH]}..."
    return value if hidden == text and is_exact(value) else hidden


class XComs:
    def __init__(self, attempt: dict[str, Any], task_id: str) -> None:
        self._own = (attempt["run"]["dagId"], attempt["run"]["runId"], task_id, attempt["mapIndex"])
        self._limit: int = attempt["valueBytes"]
        self._counts: dict[tuple[str, ...], int] = {}
        self._items: dict[tuple[str, ...], dict[int, str]] = {}
        # What this try has pushed, by key.
        self.pushed: dict[str, Any] = {}
        self.length: int | None = None

    def _text(self, key: str, value: Any) -> str:
        text = json.dumps(value, separators=(",", ":"))
        size = len(json.dumps(text))
        if size > self._limit:
            raise Refused(
                f'The value of "{key}" has {size} bytes, and the limit is {self._limit}. '
                "Put large data in storage and pass its address, or configure an XCom backend."
            )
        return text

    def _check_own(self, message: comms.SetXCom | comms.DeleteXCom) -> None:
        index = -1 if message.map_index is None else message.map_index
        if (message.dag_id, message.run_id, message.task_id, index) != self._own:
            raise Refused(f'A task may change only its own XComs, and "{message.key}" is one of "{message.task_id}".')

    def set(self, message: comms.SetXCom) -> None:
        self._check_own(message)
        ask("setXCom", key=message.key, value=self._text(message.key, message.value))
        self.pushed[message.key] = message.value
        if message.mapped_length is not None:
            self.length = message.mapped_length

    def delete(self, message: comms.DeleteXCom) -> None:
        self._check_own(message)
        ask("setXCom", key=message.key)
        self.pushed.pop(message.key, None)

    def _runs(self, message: comms.GetXCom | comms.GetXComSequenceSlice) -> Any:
        """The ids of the runs to look in, latest first."""
        if not message.include_prior_dates:
            yield message.run_id
            return
        if (message.dag_id, message.run_id) != self._own[:2]:
            raise Refused("include_prior_dates works only from the task's own run.")
        ask("checkEarlierXComs")
        yield message.run_id
        yield from (run["runId"] for run in earlier_runs())

    def get(self, message: comms.GetXCom) -> comms.XComResult:
        index = -1 if message.map_index is None else message.map_index
        for run_id in self._runs(message):
            text = ask(
                "xcom", dagId=message.dag_id, runId=run_id, task=message.task_id, key=message.key, mapIndex=index
            )
            if text is not None:
                return comms.XComResult.model_construct(key=message.key, value=json.loads(text))
        return comms.XComResult(key=message.key, value=None)

    def _page(self, message: Any, run_id: str, offset: int, limit: int) -> tuple[int, list[str]]:
        where = (message.dag_id, run_id, message.task_id, message.key)
        page = ask("xcoms", dagId=where[0], runId=run_id, task=where[2], key=where[3], offset=offset, limit=limit)
        if page["settled"]:
            self._counts[where] = page["count"]
            self._items[where] = dict(enumerate(page["values"], offset))
        return page["count"], page["values"]

    def count(self, message: comms.GetXComCount | comms.GetXComSequenceItem) -> comms.XComCountResponse:
        known = self._counts.get((message.dag_id, message.run_id, message.task_id, message.key))
        return comms.XComCountResponse(len=self._page(message, message.run_id, 0, 1)[0] if known is None else known)

    def item(self, message: comms.GetXComSequenceItem) -> Any:
        offset = message.offset + (self.count(message).len if message.offset < 0 else 0)
        held = self._items.get((message.dag_id, message.run_id, message.task_id, message.key), {})
        # A task that reads one item after another probably wants them all.
        limit = ALL if offset > 1 and offset - 1 in held else 1
        texts = [held[offset]] if offset in held else self._page(message, message.run_id, max(offset, 0), limit)[1]
        if offset < 0 or not texts:
            return comms.ErrorResponse(error=ErrorType.XCOM_NOT_FOUND)
        return comms.XComSequenceIndexResult.model_construct(root=json.loads(texts[0]))

    def slice(self, message: comms.GetXComSequenceSlice) -> comms.XComSequenceSliceResult:
        texts: list[str] = []
        for run_id in reversed(list(self._runs(message))):
            count, of_run = self._page(message, run_id, 0, ALL)
            while len(of_run) < count:
                count, more = self._page(message, run_id, len(of_run), ALL)
                of_run += more
            texts += of_run
        chosen = texts[message.start : message.stop : message.step]
        return comms.XComSequenceSliceResult.model_construct(root=[json.loads(text) for text in chosen])
