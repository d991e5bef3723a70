"""What a `DbtProject`'s tasks call. The launcher parses the project once, and each step is a fork of it."""

from __future__ import annotations

import gc
import re
import signal
import threading
from tempfile import TemporaryDirectory
from typing import Any

import leeward

from . import sharing
from .builds import End, Nodes, Part, Start
from .command import DbtError, arguments_of, build
from .project import RUN, Project, parse

#: The statuses after which `dbt build` goes on to a node's children.
PASSED = ("success", "pass", "warn", "no-op", "reused")
START, END = "on-run-start", "on-run-end"
NO_PROFILE = re.compile("--profiles-dir|Could not find profile")
#: Runs with other vars may share a launcher, and each needs its own parse.
KEPT_PARSES = 4

#: By dbt's arguments. A parse that failed is kept as None, and each step then tries it with its own variables.
_parsed: dict[tuple[str, ...], Project | None] = {}


def preload_step(project: dict[str, Any], **_: Any) -> None:
    key = tuple(arguments_of(project))
    if key in _parsed:
        return
    if len(_parsed) >= KEPT_PARSES:
        del _parsed[next(iter(_parsed))]
        gc.unfreeze()
        gc.collect()
    _parsed[key] = None
    with sharing.lasting(), TemporaryDirectory() as folder:
        _parsed[key] = parsed = parse([*key, "--no-partial-parse"], folder)
        sharing.prepare(parsed)


def start(project: dict[str, Any], outline: dict[str, str]) -> list[dict[str, Any]]:
    return _run(Start, project, hooks=() if project.get("hooks") == "eachTask" else (START,), outline=outline)


def nodes(project: dict[str, Any], ids: list[str]) -> list[dict[str, Any]]:
    return _run(Nodes, project, hooks=(START, END) if project.get("hooks") == "eachTask" else (), ids=ids)


def end(project: dict[str, Any], outputs: list[list[dict[str, Any]] | None]) -> list[dict[str, Any]]:
    End.built = [result["id"] for output in outputs for result in output or []]
    return _run(End, project, hooks=(END,))


def _run(
    task: type[Part],
    options: dict[str, Any],
    hooks: tuple[str, ...],
    ids: list[str] | None = None,
    outline: dict[str, str] | None = None,
) -> list[dict[str, Any]]:
    # A process that was started in the background ignores SIGINT, on which dbt cancels its queries.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    arguments = arguments_of(options)
    with TemporaryDirectory() as folder:
        try:
            project = _project(arguments, folder)
        except DbtError as error:
            if not options["packProfiles"] and NO_PROFILE.search(str(error)):
                raise DbtError(f"{error}\nSet packProfiles, or put a profile in the image.") from None
            raise
        if project.digest != options["digest"]:
            raise leeward.Fail(_staleness(project, outline))
        task.project, task.hooks = project, hooks
        task.nodes = ids or [each.unique_id for each in project.nodes if _runs(each, project)]
        results = build(task, [*arguments, "--no-populate-cache"], folder, project.manifest).results
    _check(results, ids or [])
    return [
        {
            "id": result.node.unique_id,
            "status": str(result.status),
            "failures": result.failures,
            "rowsAffected": result.adapter_response.get("rows_affected"),
        }
        for result in results
    ]


def _runs(node: Any, project: Project) -> bool:
    return node.unique_id in project.selected and node.resource_type in RUN


def _project(arguments: list[str], folder: str) -> Project:
    project = _parsed.get(tuple(arguments))
    if project is None or not project.is_current:
        # The static parser's threads did not survive the fork.
        return parse([*arguments, "--no-partial-parse", *(["--no-static-parser"] if _parsed else [])], folder)
    # dbt's own would be shared by every fork, and never released by one that is killed.
    project.manifest._lock = threading.Lock()
    return project


def _staleness(project: Project, outline: dict[str, str] | None) -> str:
    changed = sorted({node for node, _ in outline.items() ^ project.outline.items()}) if outline else []
    where = f", at {', '.join(changed[:5])}{' and others' if changed[5:] else ''}" if changed else ""
    return (
        f"dbt's graph here is not the one that the tasks were made from{where}. "
        "Whatever enables, selects or refers to a node (vars, variables, the target and dbt's version) "
        "must be the same at synthesis as in the task."
    )


def _check(results: list[Any], wanted: list[str]) -> None:
    failed = sorted((each for each in results if each.status not in PASSED), key=lambda each: each.status == "skipped")
    if failed:
        lines = [f"{each.node.name}: {(each.message or str(each.status)).strip()}" for each in failed]
        raise DbtError("\n".join(lines), failed[0].node.original_file_path)
    if missing := set(wanted) - {each.node.unique_id for each in results}:
        raise DbtError(f"dbt gave no result for {', '.join(sorted(missing))}.")
