"""Leeward uses parts of dbt that are not public, so it runs only on the releases that it has been tried with."""

from __future__ import annotations

import sys
from importlib.metadata import PackageNotFoundError, version

SUPPORTED = ("1.9", "1.10", "1.11", "1.12")


def fault() -> str | None:
    """Says why this interpreter's dbt will not do."""
    advice = f"Install a release from {SUPPORTED[0]} to {SUPPORTED[-1]}, in the image and wherever you synthesise."
    try:
        found = version("dbt-core")
    except PackageNotFoundError:
        return f"{sys.executable} has no dbt-core. {advice} If another interpreter has it, set `python`."
    is_supported = ".".join(found.split(".")[:2]) in SUPPORTED
    return None if is_supported else f"{sys.executable} has dbt-core {found}. {advice}"
