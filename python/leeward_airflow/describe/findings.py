"""What is said about a DAG: each way in which it would differ from Airflow, and each reason to refuse it."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FrameType
from typing import Any


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None


def place_in(folder: Path, file: str, line: int | None) -> Place | None:
    """None for a file that is not the user's."""
    path = Path(file)
    return Place(path.relative_to(folder).as_posix(), line) if path.is_relative_to(folder) else None


def calling_place(folder: Path) -> Place | None:
    """The innermost line of the user's code that is running."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not frame.f_code.co_filename.startswith(f"{folder}/"):
        frame = frame.f_back
    return place_in(folder, frame.f_code.co_filename, frame.f_lineno) if frame else None


@dataclass(frozen=True)
class Findings:
    place: Place
    task: str | None = None
    all: list[dict[str, Any]] = field(default_factory=list)

    def at(self, place: Place | None, task: str | None = None) -> Findings:
        """Adds to the same list, about another line."""
        return replace(self, place=place or self.place, task=task)

    def differ(self, message: str) -> None:
        self._add("difference", message)

    def refuse(self, message: str) -> None:
        self._add("refusal", message)

    def _add(self, kind: str, message: str) -> None:
        finding = {"kind": kind, **vars(self.place), "task": self.task, "message": message}
        if finding not in self.all:
            self.all.append(finding)


def present(**fields: Any) -> dict[str, Any]:
    """TypeScript takes a missing field for one that was left out, and null for a value."""
    return {name: value for name, value in fields.items() if value is not None}
