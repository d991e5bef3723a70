"""Leeward's runs and task instances, as Airflow's."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from airflow.sdk import DAG
from airflow.sdk.api.datamodels._generated import PreviousTIResponse
from airflow.sdk.execution_time import comms

from .conf import Conf
from .questions import Refused, ask, earlier_runs

RUN_TYPES = {"asset": "asset_triggered", "event": "manual", "triggered": "operator_triggered"}


def moment(milliseconds: float | None) -> datetime | None:
    return None if milliseconds is None else datetime.fromtimestamp(milliseconds / 1000, timezone.utc)


def dag_run_of(run: dict[str, Any]) -> comms.DagRunResult:
    dag_run = comms.DagRunResult(
        dag_id=run["dagId"],
        run_id=run["runId"],
        logical_date=moment(run["logicalDate"]),
        data_interval_start=moment(run["intervalStart"]),
        data_interval_end=moment(run["intervalEnd"]),
        run_after=moment(run["runAfter"]),
        start_date=moment(run.get("startedAt")),
        end_date=moment(run.get("endedAt")),
        run_type=RUN_TYPES.get(run["type"], run["type"]),
        state=run["state"],
        triggering_user_name=run.get("user"),
        consumed_asset_events=[],
        partition_key=None,
    )
    dag_run.conf = Conf(run)
    return dag_run


def airflow_state(state: str) -> str | None:
    return None if state == "none" else state


class Runs:
    """Answers the messages about runs and their tasks."""

    def __init__(self, own: dict[str, Any]) -> None:
        self._own = own
        # Known once the DAG's file has been read.
        self.dag: DAG | None = None

    def _check_own_dag(self, dag_id: str) -> None:
        if dag_id != self._own["dagId"]:
            raise Refused(
                f'A task cannot search the runs of another DAG, "{dag_id}". '
                "To wait for one, use ExternalTaskSensor itself, with no subclass or callback."
            )

    def _before(self, dag_id: str, date: datetime | None, state: str | None = None) -> Iterator[dict[str, Any]]:
        self._check_own_dag(dag_id)
        return (run for run in earlier_runs(state) if date is None or run["logicalDate"] < date.timestamp() * 1000)

    def _matching(self, message: Any) -> list[str]:
        """The ids of the runs that a message selects by id or by date."""
        if message.run_ids and not message.logical_dates:
            return list(message.run_ids)
        self._check_own_dag(message.dag_id)
        dates = {round(date.timestamp() * 1000) for date in message.logical_dates or ()}
        runs = [self._own]
        for run in earlier_runs():
            if dates and run["logicalDate"] < min(dates):
                break
            runs.append(run)
        ids = [run["runId"] for run in runs if not dates or run["logicalDate"] in dates]
        return [run_id for run_id in ids if not message.run_ids or run_id in message.run_ids]

    def _tasks(self, message: comms.GetTICount | comms.GetTaskStates) -> list[str] | None:
        if not message.task_group_id:
            return message.task_ids or None
        self._check_own_dag(message.dag_id)
        group = self.dag and self.dag.task_group_dict.get(message.task_group_id)
        if not group:
            raise Refused(f'DAG "{message.dag_id}" has no task group "{message.task_group_id}".')
        return [*(message.task_ids or ()), *(task.task_id for task in group.iter_tasks())]

    def _instances(self, message: comms.GetTICount | comms.GetTaskStates, run_id: str) -> list[Any]:
        instances = ask("instances", dagId=message.dag_id, runId=run_id, tasks=self._tasks(message))
        return [each for each in instances if message.map_index in (None, each["mapIndex"])]

    def run(self, message: comms.GetDagRun | comms.GetDagRunState) -> comms.DagRunResult:
        return dag_run_of(ask("run", dagId=message.dag_id, runId=message.run_id))

    def run_state(self, message: comms.GetDagRunState) -> comms.DagRunStateResult:
        return comms.DagRunStateResult(state=self.run(message).state)

    def run_count(self, message: comms.GetDRCount) -> comms.DRCount:
        states = [ask("run", dagId=message.dag_id, runId=run_id)["state"] for run_id in self._matching(message)]
        return comms.DRCount(count=sum(not message.states or state in message.states for state in states))

    def previous_run(self, message: comms.GetPreviousDagRun) -> comms.PreviousDagRunResult:
        run = next(self._before(message.dag_id, message.logical_date, message.state), None)
        return comms.PreviousDagRunResult(dag_run=run and dag_run_of(ask("run", runId=run["runId"])))

    def previous_success(self, _message: comms.GetPrevSuccessfulDagRun) -> comms.PrevSuccessfulDagRunResult:
        run = ask("previousSuccess") or {}
        return comms.PrevSuccessfulDagRunResult(
            data_interval_start=moment(run.get("intervalStart")),
            data_interval_end=moment(run.get("intervalEnd")),
            start_date=moment(run.get("startedAt")),
            end_date=moment(run.get("endedAt")),
        )

    def previous_instance(self, message: comms.GetPreviousTI) -> comms.PreviousTIResult:
        for run in self._before(message.dag_id, message.logical_date):
            for each in ask("instances", runId=run["runId"], tasks=[message.task_id]):
                if each["mapIndex"] != message.map_index or message.state not in (None, each["state"]):
                    continue
                times = ask("instanceTimes", runId=run["runId"], task=message.task_id, mapIndex=message.map_index)
                start, end = moment(times.get("startedAt")), moment(times.get("endedAt"))
                found = PreviousTIResponse(
                    task_id=message.task_id,
                    dag_id=message.dag_id,
                    run_id=run["runId"],
                    logical_date=moment(run["logicalDate"]),
                    start_date=start,
                    end_date=end,
                    duration=(end - start).total_seconds() if start and end else None,
                    state=airflow_state(each["state"]),
                    try_number=each["tries"],
                    map_index=message.map_index,
                )
                return comms.PreviousTIResult(task_instance=found)
        return comms.PreviousTIResult()

    def instance_count(self, message: comms.GetTICount) -> comms.TICount:
        count = 0
        for run_id in self._matching(message):
            if message.states or message.map_index is not None:
                wanted = ["none" if state == "null" else state for state in message.states or ()]
                count += sum(not wanted or each["state"] in wanted for each in self._instances(message, run_id))
            else:
                # Each item of a mapped group asks this, so it must not cost a list of them all.
                count += ask("instanceCount", dagId=message.dag_id, runId=run_id, tasks=self._tasks(message))
        return comms.TICount(count=count)

    def task_states(self, message: comms.GetTaskStates) -> comms.TaskStatesResult:
        def name(each: dict[str, Any]) -> str:
            return str(each["task"] if each["mapIndex"] < 0 else f"{each['task']}_{each['mapIndex']}")

        found = {run_id: self._instances(message, run_id) for run_id in self._matching(message)}
        return comms.TaskStatesResult(
            task_states={
                run_id: {name(each): airflow_state(each["state"]) for each in instances}
                for run_id, instances in found.items()
                if instances
            }
        )
