"""Leeward's assets and their updates, as Airflow's assets and events."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from airflow.sdk import DAG, Asset
from airflow.sdk.api.datamodels._generated import AssetEventDagRunReference
from airflow.sdk.execution_time import comms

from .questions import ask
from .runs import moment


def assets_in(condition: Any) -> Iterator[Asset]:
    if isinstance(condition, Asset):
        yield condition
    for part in getattr(condition, "objects", ()):
        yield from assets_in(part)


def event_of(update: dict[str, Any]) -> dict[str, Any]:
    return {
        "timestamp": moment(update["at"]),
        "extra": json.loads(update.get("extra", "{}")),
        "source_dag_id": update.get("dagId"),
        "source_run_id": update.get("runId"),
        "source_task_id": update.get("task"),
        "source_map_index": -1,
    }


class Assets:
    def __init__(self) -> None:
        # Known once the DAG's file has been read.
        self.dag: DAG | None = None

    def _declared(self) -> Iterator[Asset]:
        if self.dag:
            yield from assets_in(getattr(self.dag.timetable, "asset_condition", None))
            for task in self.dag.tasks:
                yield from (each for each in (*task.inlets, *task.outlets) if isinstance(each, Asset))

    def find(self, name_or_uri: str) -> comms.AssetResult:
        """Leeward knows an asset only by name, so the rest is whatever this DAG says of it."""
        for asset in self._declared():
            if name_or_uri in (asset.name, asset.uri):
                return comms.AssetResult(name=asset.name, uri=asset.uri, group=asset.group, extra=asset.extra)
        return comms.AssetResult(name=name_or_uri, uri=name_or_uri, group="asset", extra={})

    def triggering(self, run: dict[str, Any]) -> list[AssetEventDagRunReference]:
        return [
            AssetEventDagRunReference(
                asset=self.find(update["asset"]).model_dump(include={"name", "uri", "extra"}),
                source_aliases=[],
                **event_of(update),
            )
            for update in run.get("assetUpdates", ())
        ]

    def events(self, message: comms.GetAssetEventByAsset) -> comms.AssetEventsResult:
        asset = self.find(message.name or message.uri).model_dump(exclude={"type"})
        events = [
            {"id": update["number"], "asset": asset, "created_dagruns": [], **event_of(update)}
            for update in ask("assetUpdates", asset=asset["name"])
        ]
        events = [
            event
            for event in (reversed(events) if message.ascending else events)
            if (message.after or event["timestamp"]) <= event["timestamp"] <= (message.before or event["timestamp"])
        ]
        return comms.AssetEventsResult(asset_events=events[: message.limit])

    def keep_extras(self, message: comms.SucceedTask) -> None:
        extras = {event["dest_asset_key"]["name"]: event["extra"] for event in message.outlet_events or ()}
        for outlet in message.task_outlets or ():
            name = self.find(outlet.name or outlet.uri).name
            ask("setAssetExtra", asset=name, value=json.dumps(extras[name]) if extras.get(name) else None)
