"""When a DAG runs: its timetable, dates and assets."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any

from airflow.sdk.definitions import asset as assets

from .arguments import check_arguments
from .expressions import milliseconds, schedule_zone, setting
from .findings import Findings, present

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

_CRONS = ("CronTriggerTimetable", "CronDataIntervalTimetable", "MultipleCronTriggerTimetable", "CronPartitionTimetable")

_INSTEAD = {
    "PartitionedAssetTimetable": "Schedule it on the plain assets, or write it in TypeScript with `partitionsOf`.",
    "ContinuousTimetable": "Use a short interval with max_active_runs=1.",
    "EventsTimetable": "Use a cron, and skip the other dates with a short circuit.",
}


def describe_schedule(dag: Any, timetable: Any, findings: Findings) -> dict[str, Any]:
    kind = type(timetable).__name__
    # A subclass, even with the same name, may decide anything.
    is_airflows = type(timetable).__module__.startswith(("airflow.sdk.", "airflow.timetables."))
    described: dict[str, Any] = {"timezone": schedule_zone(dag)}
    if not is_airflows:
        findings.refuse(
            f"Its schedule is a custom timetable, {kind}, and Leeward runs no Python in its scheduler. "
            "Use one or more crons, and skip unwanted dates with a short circuit."
        )
    elif kind == "AssetTriggeredTimetable":
        described["assets"] = _condition(timetable.asset_condition, findings)
    elif kind == "AssetOrTimeSchedule":
        described = describe_schedule(dag, timetable.timetable, findings)
        described["assets"] = _condition(timetable.asset_condition, findings)
    elif kind == "OnceTimetable":
        described["schedule"] = {"recurrence": "@once", "mode": "trigger", **_dates(dag, findings), "catchup": True}
    elif kind in _CRONS:
        crons = setting(timetable, "timetables") or [timetable]
        described["schedule"] = _periodic(dag, crons[0], [setting(cron, "expression") for cron in crons], findings)
    elif kind in ("DeltaTriggerTimetable", "DeltaDataIntervalTimetable"):
        described["schedule"] = _every(dag, timetable, findings)
    elif kind not in ("NullTimetable", "PartitionedAtRuntime"):
        instead = _INSTEAD.get(kind, "Use a cron, an interval or plain assets.")
        findings.refuse(f"Its schedule is {kind}, which Leeward does not have. {instead}")
    if kind in ("CronPartitionTimetable", "PartitionedAtRuntime"):
        findings.differ("Its runs and its asset updates have no partition keys. They carry the run's dates instead.")
    return described


def _periodic(dag: Any, timetable: Any, recurrence: Any, findings: Findings) -> dict[str, Any]:
    if setting(timetable, "interval"):
        findings.refuse("Its timetable has an `interval`, which Leeward's do not. Use CronDataIntervalTimetable.")
    if setting(timetable, "run_immediately"):
        findings.differ("run_immediately has no effect: the first run is for the first slot after it is resumed.")
    mode = "interval" if "DataInterval" in type(timetable).__name__ else "trigger"
    return {"recurrence": recurrence, "mode": mode, **_dates(dag, findings), "catchup": bool(dag.catchup)}


def _every(dag: Any, timetable: Any, findings: Findings) -> dict[str, Any] | None:
    delta = setting(timetable, "delta")
    if not isinstance(delta, timedelta):
        findings.refuse("Its schedule is a relativedelta, which Leeward does not have. Use a cron or a timedelta.")
        return None
    schedule = _periodic(dag, timetable, milliseconds(delta), findings)
    if not dag.catchup and schedule["mode"] == "trigger":
        findings.differ(
            "Its interval counts from start_date, and Airflow's counts from whenever it first ran. "
            "The runs are as frequent, at other times. A cron would keep the times."
        )
    elif not dag.catchup and "start" in schedule:
        # Without catch-up, Airflow puts such intervals on multiples of their length.
        start = datetime.fromisoformat(schedule["start"])
        schedule["start"] = (start + (_EPOCH - start) % delta).isoformat()
    return schedule


def _dates(dag: Any, findings: Findings) -> dict[str, Any]:
    start = dag.start_date or min((task.start_date for task in dag.tasks if task.start_date), default=None)
    if start and start.microsecond:
        findings.differ("start_date comes from the clock, so each synthesis moves it. Give a fixed date.")
    return present(start=_iso(start), end=_iso(dag.end_date))


def _iso(time: datetime | None) -> str | None:
    return time.astimezone(timezone.utc).isoformat(timespec="seconds") if time else None


def _condition(condition: Any, findings: Findings) -> Any:
    if isinstance(condition, (assets.AssetAll, assets.AssetAny)):
        needs = "all" if isinstance(condition, assets.AssetAll) else "any"
        return {"needs": needs, "of": [_condition(part, findings) for part in condition.objects]}
    if getattr(condition, "watchers", None):
        findings.refuse(
            f'The asset "{condition.name}" has a watcher, and Leeward runs no triggers between runs. '
            "Remove it, and report the asset's updates through Leeward's API."
        )
    return describe_asset(condition, findings)


def describe_asset(asset: Any, findings: Findings) -> dict[str, Any]:
    """A reference has only a name, or only a URI."""
    if isinstance(asset, assets.AssetAlias):
        findings.refuse(f'"{asset.name}" is an asset alias, which Leeward does not have. Name the assets themselves.')
    elif isinstance(asset, assets.Asset):
        given = partial(getattr, asset)
        check_arguments(assets.Asset, given, findings, access_control=assets.AssetAccessControl())
    return present(name=getattr(asset, "name", None), uri=getattr(asset, "uri", None))


def describe_assets(given: Any, findings: Findings) -> list[dict[str, Any]]:
    """Inlets and outlets may also hold other objects, which only lineage tools read."""
    return [describe_asset(asset, findings) for asset in given or [] if isinstance(asset, assets.BaseAsset)]
