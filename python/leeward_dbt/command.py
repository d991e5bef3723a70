"""Runs `dbt build` in this process, with a task of ours in place of dbt's own."""

from __future__ import annotations

import json
from typing import Any

import dbt.task.build
from dbt.cli.main import dbtRunner
from dbt.task.build import BuildTask

__all__ = ["BuildTask", "DbtError", "arguments_of", "build"]

ALWAYS = ["--no-send-anonymous-usage-stats", "--no-write-json", "--log-level-file", "none", "--no-use-colors"]


class DbtError(Exception):
    """What dbt said, and the project's file that it is about."""

    def __init__(self, message: str, file: str | None = None) -> None:
        super().__init__(message)
        self.leeward_where = file


def arguments_of(project: dict[str, Any]) -> list[str]:
    """dbt's flags for the options of a `DbtProject`."""
    variables, full_refresh = project.get("vars", {}), project.get("fullRefresh", False)
    if not isinstance(variables, dict):
        raise DbtError(f"vars is {json.dumps(variables)}. It must be an object.")
    if not isinstance(full_refresh, bool):
        raise DbtError(f"fullRefresh is {json.dumps(full_refresh)}. It must be true or false.")
    # dbt reads it as YAML, which would not join the two halves of an escaped character.
    arguments = ["--project-dir", ".", "--vars", json.dumps(variables, sort_keys=True, ensure_ascii=False)]
    arguments += [
        f"--{name}={project[name]}" for name in ("select", "exclude", "selector", "target") if name in project
    ]
    arguments += ["--full-refresh"] if full_refresh else []
    return arguments + (["--profiles-dir", "."] if project.get("packProfiles") else [])


def build(task: type[BuildTask], arguments: list[str], folder: str, manifest: Any = None) -> Any:
    """Gives what the task's `run` returned. dbt writes only to `folder`, and parses unless it is given a manifest."""
    dbt.task.build.BuildTask = task
    try:
        ending = dbtRunner(manifest).invoke(
            ["build", *ALWAYS, "--target-path", folder, "--log-path", folder, *arguments]
        )
    finally:
        dbt.task.build.BuildTask = BuildTask
    if isinstance(ending.exception, KeyboardInterrupt):
        raise DbtError("dbt was interrupted.")
    if ending.exception:
        raise DbtError(str(ending.exception).strip() or type(ending.exception).__name__)
    return ending.result
