"""Answers each message that Airflow's task runner can send, or says why it cannot."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from datetime import datetime
from typing import Any

from airflow.sdk._shared.secrets_masker import _secrets_masker
from airflow.sdk.exceptions import AirflowSecretsBackendAccessDenied, ErrorType
from airflow.sdk.execution_time import comms

from . import subprocesses
from .assets import Assets
from .logs import log
from .questions import Refused, ask
from .runs import Runs
from .state import StateStores
from .xcoms import XComs

PEOPLE = "Leeward does not run human-in-the-loop operators. Use an approval in a TypeScript DAG."
ALIASES = "Leeward has no asset aliases. Name the asset itself."

UNSUPPORTED = {
    comms.AwaitInputTask: PEOPLE,
    comms.CreateHITLDetailPayload: PEOPLE,
    comms.GetHITLDetailResponse: PEOPLE,
    comms.UpdateHITLDetail: PEOPLE,
    comms.GetAssetsByAlias: ALIASES,
    comms.GetAssetEventByAssetAlias: ALIASES,
    comms.TriggerDagRun: "A task cannot start a run itself. Use TriggerDagRunOperator, with no subclass or callback.",
    comms.GetDag: "A task cannot look a DAG up. Use Leeward's API for that.",
    comms.GetTaskBreadcrumbs: "Leeward has no breadcrumbs of a run's tasks. Use ti.get_task_states().",
    comms.ResendLoggingFD: "Leeward does not run a task as another user. Set the user in the image.",
}

# `run` also returns the message that says how the task ended, and nothing shows rendered fields.
NEED_NO_ANSWER = (
    comms.SucceedTask,
    comms.TaskState,
    comms.RetryTask,
    comms.DeferTask,
    comms.RescheduleTask,
    comms.SetRenderedFields,
)


class Supervisor:
    """Takes the place of the runner's `SUPERVISOR_COMMS`."""

    def __init__(self, attempt: dict[str, Any], task_id: str) -> None:
        self.xcoms = xcoms = XComs(attempt, task_id)
        self.runs = runs = Runs(attempt["run"])
        self.assets = assets = Assets()
        stores = StateStores(assets)
        self._pid = os.getpid()
        self.skipped: list[str] = []
        self.missing_connections: list[str] = []
        self.first_check: datetime | None = None
        self.answers: dict[type, Callable[[Any], Any]] = {
            **dict.fromkeys(NEED_NO_ANSWER, lambda _: None),
            comms.SetXCom: xcoms.set,
            comms.DeleteXCom: xcoms.delete,
            comms.GetXCom: xcoms.get,
            comms.GetXComCount: xcoms.count,
            comms.GetXComSequenceItem: xcoms.item,
            comms.GetXComSequenceSlice: xcoms.slice,
            comms.GetTaskStateStore: stores.get,
            comms.GetAssetStateStoreByName: stores.get,
            comms.GetAssetStateStoreByUri: stores.get,
            comms.SetTaskStateStore: stores.set,
            comms.SetAssetStateStoreByName: stores.set,
            comms.SetAssetStateStoreByUri: stores.set,
            comms.DeleteTaskStateStore: stores.delete,
            comms.DeleteAssetStateStoreByName: stores.delete,
            comms.DeleteAssetStateStoreByUri: stores.delete,
            comms.ClearTaskStateStore: stores.clear,
            comms.ClearAssetStateStoreByName: stores.clear,
            comms.ClearAssetStateStoreByUri: stores.clear,
            comms.GetDagRun: runs.run,
            comms.GetDagRunState: runs.run_state,
            comms.GetDRCount: runs.run_count,
            comms.GetPreviousDagRun: runs.previous_run,
            comms.GetPrevSuccessfulDagRun: runs.previous_success,
            comms.GetPreviousTI: runs.previous_instance,
            comms.GetTICount: runs.instance_count,
            comms.GetTaskStates: runs.task_states,
            comms.GetAssetByName: lambda message: assets.find(message.name),
            comms.GetAssetByUri: lambda message: assets.find(message.uri),
            comms.GetAssetEventByAsset: assets.events,
            comms.ValidateInletsAndOutlets: lambda _: comms.InactiveAssetsResult(inactive_assets=[]),
            comms.GetVariable: get_variable,
            comms.GetVariableKeys: get_variable_keys,
            comms.PutVariable: put_variable,
            comms.DeleteVariable: delete_variable,
            comms.GetConnection: self._miss_connection,
            comms.MaskSecret: lambda message: _secrets_masker().add_mask(message.value, message.name),
            comms.SetRenderedMapIndex: lambda message: log.info("This item is %s.", message.rendered_map_index),
            comms.SkipDownstreamTasks: self._skip,
            comms.GetTaskRescheduleStartDate: lambda _: comms.TaskRescheduleStartDate(start_date=self.first_check),
        }

    def send(self, msg: Any) -> Any:
        if os.getpid() != self._pid:
            return subprocesses.send_to_parent(msg)
        kind = type(msg)
        if kind not in self.answers:
            raise Refused(UNSUPPORTED.get(kind, f"Leeward does not know Airflow's message {kind.__name__}."))
        return self.answers[kind](msg)

    async def asend(self, msg: Any) -> Any:
        return await asyncio.to_thread(self.send, msg)

    def _skip(self, message: comms.SkipDownstreamTasks) -> None:
        self.skipped += [task if isinstance(task, str) else task[0] for task in message.tasks]

    def _miss_connection(self, message: comms.GetConnection) -> comms.ErrorResponse:
        """Leeward's connections arrive as variables of the environment, where Airflow has already looked."""
        self.missing_connections.append(message.conn_id)
        return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND)


def get_variable(message: comms.GetVariable) -> Any:
    try:
        value = ask("variable", key=message.key)
    except Exception as error:
        # Airflow takes any other error to mean that there is no such variable, and would use the caller's default.
        raise AirflowSecretsBackendAccessDenied(f'Variable "{message.key}" could not be read. {error}') from error
    if value is None:
        return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND)
    return comms.VariableResult(key=message.key, value=value)


def get_variable_keys(message: comms.GetVariableKeys) -> comms.VariableKeysResult:
    keys = [key for key in ask("variableKeys") if key.startswith(message.prefix or "")]
    return comms.VariableKeysResult(keys=keys[message.offset :][: message.limit], total_entries=len(keys))


def put_variable(message: comms.PutVariable) -> None:
    reply = ask("setVariable", key=message.key, value=message.value or "", description=message.description)
    for warning in reply["warnings"]:
        log.warning('Variable "%s": %s', message.key, warning)


def delete_variable(message: comms.DeleteVariable) -> comms.OKResponse:
    ask("deleteVariable", key=message.key)
    return comms.OKResponse(ok=True)
