from __future__ import annotations

import os
from datetime import datetime


def _variable(name: str) -> str:
    try:
        return os.environ[name]
    except KeyError:
        raise RuntimeError(f"leeward.context works only in a task. To use it in a test, set {name}.") from None


def _time(name: str) -> datetime:
    # Before 3.11, Python does not read the Z.
    return datetime.fromisoformat(_variable(name).replace("Z", "+00:00"))


class Context:
    """The attempt that is running. Its times are in UTC."""

    @property
    def dag_id(self) -> str:
        return _variable("LEEWARD_DAG_ID")

    @property
    def run_id(self) -> str:
        return _variable("LEEWARD_RUN_ID")

    @property
    def task_id(self) -> str:
        return _variable("LEEWARD_TASK_ID")

    @property
    def instance(self) -> str:
        """The task, with an index for each map around it: `report[2]`."""
        return _variable("LEEWARD_INSTANCE")

    @property
    def try_number(self) -> int:
        return int(_variable("LEEWARD_TRY_NUMBER"))

    @property
    def map_index(self) -> int | None:
        """The item's place in the nearest map, or None outside one."""
        index = os.environ.get("LEEWARD_MAP_INDEX")
        return None if index is None else int(index)

    @property
    def ds(self) -> str:
        """The logical date in the DAG's time zone, as YYYY-MM-DD."""
        return _variable("LEEWARD_DS")

    @property
    def logical_date(self) -> datetime:
        return _time("LEEWARD_LOGICAL_DATE")

    @property
    def interval_start(self) -> datetime:
        return _time("LEEWARD_INTERVAL_START")

    @property
    def interval_end(self) -> datetime:
        return _time("LEEWARD_INTERVAL_END")


context = Context()
