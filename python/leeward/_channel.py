"""A step's line to the process that supervises it. Each message is one line of JSON."""

from __future__ import annotations

import json
import os
import threading
import time
from typing import Any, BinaryIO

POLL_SECONDS = 0.005


class Channel:
    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader = reader
        self._writer = writer
        self._lock = threading.RLock()
        self._asked = 0
        self._pid = os.getpid()

    @property
    def is_ours(self) -> bool:
        """False in a process that the step has forked, which would otherwise take the step's replies."""
        return os.getpid() == self._pid

    def send(self, message: dict[str, Any]) -> None:
        with self._lock:
            self._writer.write(json.dumps(message, allow_nan=False).encode() + b"\n")
            self._writer.flush()

    def ask(self, question: dict[str, Any]) -> Any:
        with self._lock:
            self._asked += 1
            number = self._asked
            self.send({"question": question, "number": number})
            # A signal can cut a question short, and its reply then comes before this one's.
            while (message := self._receive())["number"] != number:
                pass
        if "error" in message:
            raise ConnectionError(f"Leeward could not be asked: {message['error']}")
        return message["reply"]

    def _receive(self) -> dict[str, Any]:
        line = self._reader.readline()
        while not line.endswith(b"\n"):
            # A file may yet grow. A socket that has ended will not.
            if not self._reader.seekable():
                raise ConnectionError("The process that supervised this step has gone.")
            time.sleep(POLL_SECONDS)
            line += self._reader.readline()
        return dict(json.loads(line))


current: Channel | None = None


def ask(question: dict[str, Any]) -> Any:
    """Asks Leeward something on behalf of the running attempt, and waits for the reply."""
    if current is None or not current.is_ours:
        raise RuntimeError("Only a step's own process can ask Leeward a question.")
    return current.ask(question)
