"""Describes the project in the working directory for synthesis, as cdk/dbt/description.ts has it."""

from __future__ import annotations

import gc
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import release

if TYPE_CHECKING:
    from .project import Project

#: What dbt reads at the top of a project or a package, besides profiles.yml.
SETTINGS = ("dbt_project", "packages", "dependencies", "package-lock", "selectors", "catalogs", "vars")
SECRET = re.compile(
    r"pass(word|phrase)?$|pwd|secret|token$|(private|api|access)_?key$|authorization|credentials?$", re.I
)
URL_WITH_PASSWORD = re.compile(r"://[^/@\s]*:[^/@\s{]+@")
ONLY_A_VARIABLE = re.compile(r"""[\w ]*\{\{\s*env_var\(\s*['"]\w+['"]\s*(,\s*(''|"")\s*)?\)[^}]*\}\}\s*""")


class Fault(Exception):
    pass


def describe(options: dict[str, Any]) -> dict[str, Any]:
    if fault := release.fault():
        raise Fault(fault)
    from .command import DbtError, arguments_of
    from .project import parse

    if options.get("packProfiles"):
        check_profiles()
    try:
        project = parse(arguments_of(options), os.path.join("target", "leeward"))
    except DbtError as error:
        raise Fault(f"dbt could not read the project.\n\n{error}") from None
    return {
        "name": project.config.project_name,
        "nodes": [node_of(node, project) for node in project.nodes],
        "endHooks": [hook.raw_code for hook in project.hooks("on-run-end")],
        "outline": project.outline,
        "digest": project.digest,
        **sources_of(project),
    }


def check_profiles() -> None:
    import yaml

    try:
        profiles = yaml.safe_load(Path("profiles.yml").read_bytes())
    except OSError:
        raise Fault("packProfiles is set, but the folder has no profiles.yml. Add one.") from None
    except yaml.YAMLError:
        raise Fault("profiles.yml is not valid YAML. Run `dbt debug` to see where.") from None
    for path in secrets_in(profiles, []):
        raise Fault(
            f"profiles.yml holds a secret at {path}, and packProfiles would publish it with the DAG. "
            "Read it with env_var(), and give it in the container's `secrets`."
        )


def secrets_in(value: Any, path: list[str]) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secrets_in(inner, [*path, str(key)])
    elif path and is_secret(path[-1], value):
        yield ".".join(path)


def is_secret(name: str, value: Any) -> bool:
    if not value or isinstance(value, bool) or ONLY_A_VARIABLE.fullmatch(str(value)):
        return False
    return bool(SECRET.search(name) or URL_WITH_PASSWORD.search(str(value)))


def node_of(node: Any, project: Project) -> dict[str, Any]:
    is_source = node.resource_type == "source"
    model_version = getattr(node, "version", None) if node.resource_type == "model" else None
    name = f"{node.source_name}.{node.name}" if is_source else node.name
    meta = {**getattr(node, "meta", {}), **(getattr(node.config, "meta", None) or {})}
    return {
        "id": node.unique_id,
        "type": str(node.resource_type),
        "name": name if model_version is None else f"{name}.v{model_version}",
        "package": node.package_name,
        "file": Path(node.original_file_path).as_posix(),
        "parents": project.parents(node),
        "isSelected": node.unique_id in project.selected,
        "isEphemeral": node.is_ephemeral_model,
        "docs": getattr(node, "description", ""),
        "asset": meta.get("leeward_asset"),
    }


def sources_of(project: Project) -> dict[str, list[str]]:
    """The files that dbt read, and the folders in which it looked for them."""
    packages = [each for each in project.config.load_dependencies().values() if not is_built_in(each)]
    roots = {each.project_name: each.project_root for each in packages}
    names = [".dbtignore", *(f"{name}.yml" for name in SETTINGS)]
    files = [inside(root, name) for root in roots.values() for name in names]
    read = [file for file in project.manifest.files.values() if file.project_name in roots]
    files += [inside(roots[file.project_name], file.path.original_file_path) for file in read]
    folders = [inside(each.project_root, path) for each in packages for path in each.all_source_paths]
    return {"files": files, "folders": folders}


def is_built_in(package: Any) -> bool:
    import dbt.include

    return any(Path(package.project_root).is_relative_to(folder) for folder in dbt.include.__path__)


def inside(root: str, path: str) -> str:
    relative = Path(os.path.relpath(os.path.join(root, path)))
    if relative.parts[:1] == ("..",):
        raise Fault(f"dbt reads {relative}, which is outside the folder and would not reach the tasks. Move it inside.")
    return relative.as_posix()


if __name__ == "__main__":
    # Nearly all that this makes is needed until it ends, so collecting only costs time.
    gc.disable()
    request, result = map(Path, sys.argv[1:])
    try:
        described = describe(json.loads(request.read_bytes()))
    except Fault as fault:
        described = {"fault": str(fault)}
    result.write_text(json.dumps(described))
