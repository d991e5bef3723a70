"""Keeps each file's description for as long as everything that loading it read stays the same."""

from __future__ import annotations

import json
import os
import site
import sys
from functools import cache
from pathlib import Path
from typing import Any

from .inputs import digest, fingerprint


class Cache:
    def __init__(self, path: str | None, folder: Path) -> None:
        self._path = Path(path) if path else None
        self._fingerprint = cache(fingerprint)
        self._setup = _setup_digest()
        self._names = _names_digest(folder)
        stored = json.loads(self._path.read_text()) if self._path and self._path.exists() else {}
        if stored.get("setup") != self._setup:
            stored = {}
        self._files: dict[str, Any] = stored.get("files", {})
        self.listing: list[str] | None = stored["listing"] if stored.get("names") == self._names else None

    def get(self, file: str) -> dict[str, Any] | None:
        described: dict[str, Any] | None = self._files.get(file)
        if described and all(self._fingerprint(kind, name) == was for kind, name, was in described["inputs"]):
            return described
        return None

    def put(self, file: str, described: dict[str, Any]) -> dict[str, Any]:
        # A file may have failed for a passing reason, such as a timeout.
        self._files[file] = None if described["findings"] and not described["dags"] else described
        return described

    def save(self) -> None:
        if not self._path:
            return
        files = {file: self._files.get(file) for file in self.listing or []}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        partial = self._path.with_suffix(f".{os.getpid()}")
        partial.write_text(
            json.dumps({"setup": self._setup, "names": self._names, "listing": self.listing, "files": files})
        )
        partial.replace(self._path)


def _setup_digest() -> str:
    """What every description depends on: this code, the installed packages and Airflow's settings."""
    own = [fingerprint("file", str(path)) for path in sorted(Path(__file__).parent.glob("*.py"))]
    packages = [fingerprint("folder", path) for path in [*site.getsitepackages(), site.getusersitepackages()]]
    settings = sorted(pair for pair in os.environ.items() if pair[0].startswith(("AIRFLOW__", "PYTHONPATH")))
    return digest(repr([sys.executable, sys.version, own, packages, settings]).encode())


def _names_digest(folder: Path) -> str:
    """What decides which files Airflow looks at."""
    found = []
    for root, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git", ".venv", "node_modules")]
        for path in (os.path.join(root, name) for name in names):
            if path.endswith((".py", ".zip", ".airflowignore")):
                found.append((path, path.endswith(".airflowignore") and fingerprint("file", path)))
    return digest(repr(sorted(found)).encode())
