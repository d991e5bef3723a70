"""Usage: python -m leeward_airflow.describe REQUEST_FILE RESULT_FILE"""

from __future__ import annotations

import json
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..versions import version_fault
from .cache import Cache


def describe(folder: Path, exclude: list[str], cache: Cache) -> dict[str, Any]:
    """Airflow is imported only if the cache lacks something, since that alone takes seconds."""
    unused = set(exclude)

    def is_excluded(*names: str) -> bool:
        matching = {pattern for pattern in exclude for name in names if fnmatchcase(name, pattern.rstrip("/"))}
        unused.difference_update(matching)
        return bool(matching)

    if cache.listing is None:
        from .loading import list_files

        cache.listing = list_files(folder)

    files, read = [], []
    for file in cache.listing:
        if is_excluded(file, *(parent.as_posix() for parent in Path(file).parents[:-1])):
            continue
        described = cache.get(file)
        if described is None:
            from .loading import describe_in_fork

            described = cache.put(file, describe_in_fork(folder, file))
            read.append(file)
        dags = [dag for dag in described["dags"] if not is_excluded(dag["id"])]
        if dags or not described["dags"]:
            files.append({**described, "file": file, "dags": dags})
    cache.save()
    return {"folder": str(folder), "files": files, "read": read, "unusedExcludes": sorted(unused)}


def main(request_file: str, result_file: str) -> None:
    request = json.loads(Path(request_file).read_text())
    fault = version_fault()
    if fault:
        result: dict[str, Any] = {"fault": f"{sys.executable} {fault}"}
    else:
        folder = Path(request["folder"])
        cache = Cache(request.get("cache"), folder)
        home = Path(request_file).parent
        # Whatever the user's own settings say, nothing here may reach their database or write to their Airflow home.
        os.environ.update(
            AIRFLOW_HOME=str(home),
            AIRFLOW_CONFIG=str(home / "airflow.cfg"),
            AIRFLOW__CORE__DAGS_FOLDER=str(folder),
            AIRFLOW__CORE__LOAD_EXAMPLES="False",
            AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{home}/none.db",
            AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC=f"sqlite+aiosqlite:///{home}/none.db",
            AIRFLOW__LOGGING__BASE_LOG_FOLDER=str(home / "logs"),
            AIRFLOW__LOGGING__REMOTE_LOGGING="False",
            AIRFLOW__METRICS__OTEL_ON="False",
            AIRFLOW__METRICS__STATSD_ON="False",
            AIRFLOW__TRACES__OTEL_ON="False",
        )
        result = describe(folder, request["exclude"], cache)
    Path(result_file).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
