"""The releases of Airflow whose DAGs Leeward can read and run."""

from __future__ import annotations

from importlib import metadata

# Leeward uses parts of Airflow that change between minor releases, so each one is tested before it is added.
SUPPORTED = ("3.3",)


def version_fault() -> str | None:
    """Why this interpreter's Airflow cannot be used, if it cannot. It does not import Airflow."""
    install = f'pip install "apache-airflow=={SUPPORTED[-1]}.*"'
    try:
        found = metadata.version("apache-airflow")
    except metadata.PackageNotFoundError:
        return f"does not have Airflow. Run `{install}` there, or choose the Python that has it."
    if ".".join(found.split(".")[:2]) in SUPPORTED:
        return None
    first = " `ruff check --select AIR3` lists what must change in Airflow 2 code." if found.startswith("2.") else ""
    return f"has Airflow {found}, and Leeward supports Airflow {' and '.join(SUPPORTED)}. Run `{install}`.{first}"
