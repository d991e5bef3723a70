"""Runs one try of one task, and ends the step as Airflow would have ended the task."""

from __future__ import annotations

import json
import os
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NoReturn

from airflow.sdk.api.datamodels._generated import TaskInstanceState as State
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException, AirflowTaskTerminated
from airflow.sdk.execution_time import comms, task_runner
from airflow.sdk.listener import get_listener_manager
from airflow.triggers.base import BaseTaskEndEvent
from jinja2 import TemplateNotFound

import leeward

from .loading import FOLDER
from .logs import log, masked
from .questions import Refused, ask
from .session import Session, TaskInstance
from .supervisor import PEOPLE
from .triggers import await_trigger
from .xcoms import shown

# The key of task state under which a sensor counts its checks.
CHECKS = "leeward/checks"


def delayed(error: BaseException, seconds: float | None) -> BaseException:
    """Asks for the next try or check after this long, in place of the task's own delay."""
    vars(error)["leeward_delay"] = seconds
    return error


def is_left_behind(error: BaseException) -> bool:
    """Whether it missed a file or a module that an Airflow worker may well have had beside the folder."""
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, (str, os.PathLike)):
        return not Path(error.filename).resolve().is_relative_to(FOLDER)
    return isinstance(error, (ModuleNotFoundError, TemplateNotFound))


class Try:
    def __init__(self, file: str, dag_id: str, task_id: str) -> None:
        self.task_id = task_id
        self.session = Session(file, dag_id, task_id)
        self.supervisor = self.session.supervisor
        self.attempt = attempt = self.session.attempt
        # Each check of a sensor is an attempt to Leeward, and they are all one try to Airflow.
        self.number: int = attempt["retriesSpent"] + 1 if attempt["isSensor"] else attempt["tryNumber"]
        self.name = [attempt["firstTriedAt"], self.number]
        self.checks = 0
        kept = attempt["isSensor"] and ask("state", key=CHECKS)
        if kept and (checks := json.loads(kept))["try"] == self.name:
            self.checks, self.supervisor.first_check = checks["count"], datetime.fromisoformat(checks["first"])

    def instance(self, **resumption: Any) -> TaskInstance:
        """The file is read afresh each time, so that a task resumes with none of what it left in memory."""
        left = self.attempt["retriesLeft"]
        return self.session.instance(
            self.session.load().task_dict[self.task_id],
            self.number,
            self.attempt["mapIndex"],
            max_tries=self.number - 1 + left,
            should_retry=left > 0,
            task_reschedule_count=self.checks,
            **resumption,
        )

    def run(self) -> dict[str, Any]:
        ti = self.instance()
        while True:
            context = ti.get_template_context()
            state, message, error = task_runner.run(ti, context, log)
            if isinstance(message, comms.DeferTask):
                method, arguments, event = await_trigger(message, ti, self.seconds_left(ti))
                if not isinstance(event, BaseTaskEndEvent):
                    ti = self.instance(next_method=method, next_kwargs=arguments)
                    continue
                state, error = self.end_from_trigger(ti, event)
            context["exception"] = error
            task_runner.finalize(ti, state, context, log, error)
            if not isinstance(message, comms.RescheduleTask):
                return self.end(ti, state, message, error)
            self.reschedule(message.reschedule_date)
            ti = self.instance()

    def seconds_left(self, ti: TaskInstance) -> float | None:
        timeout = ti.task.execution_timeout
        return (self.session.started_at + timeout - datetime.now(timezone.utc)).total_seconds() if timeout else None

    def end_from_trigger(self, ti: TaskInstance, event: BaseTaskEndEvent) -> tuple[State, BaseException | None]:
        state = State(event.task_instance_state.value)
        if state == State.FAILED and self.attempt["retriesLeft"] > 0:
            state = State.UP_FOR_RETRY
        for key, value in (event.xcoms or {}).items():
            ti.xcom_push(key, value)
        ti.state, ti.end_date = state, datetime.now(timezone.utc)
        return state, None if state in (State.SUCCESS, State.SKIPPED) else AirflowException("Its trigger failed it.")

    def reschedule(self, date: datetime) -> None:
        """A sensor gives its container up. Any other task that asks to be rescheduled waits where it is."""
        self.checks += 1
        first = self.supervisor.first_check = self.supervisor.first_check or self.session.started_at
        seconds = max(0.0, (date - datetime.now(timezone.utc)).total_seconds())
        if not self.attempt["isSensor"]:
            time.sleep(seconds)
            return
        kept = {"try": self.name, "count": self.checks, "first": first.isoformat()}
        ask("setState", key=CHECKS, value=json.dumps(kept))
        raise delayed(leeward.NotReady(), seconds)

    def end(self, ti: TaskInstance, state: State, message: Any, error: BaseException | None) -> dict[str, Any]:
        if state == State.SKIPPED:
            raise leeward.Skip()
        if state == State.AWAITING_INPUT:
            raise Refused(PEOPLE)
        if state != State.SUCCESS:
            self.fail(
                state, getattr(message, "retry_delay_seconds", None), error or AirflowException("The task failed.")
            )
        if isinstance(message, comms.SucceedTask):
            self.supervisor.assets.keep_extras(message)
        xcoms = self.supervisor.xcoms
        output: dict[str, Any] = {}
        if "return_value" in xcoms.pushed:
            output["value"] = shown(xcoms.pushed["return_value"])
        if xcoms.length is not None:
            output["length"] = xcoms.length
        if skipped := self.skipped_by(ti):
            output["skip"] = skipped
        return output

    def skipped_by(self, ti: TaskInstance) -> list[str]:
        """An item of a map skips nothing itself. It leaves an XCom, which Airflow's scheduler would read."""
        left = self.supervisor.xcoms.pushed.get("skipmixin_key") if ti.map_index >= 0 else None
        if not left:
            return self.supervisor.skipped
        following = sorted(ti.task.downstream_task_ids)
        return [
            task for task in following if task in left.get("skipped", ()) or task not in left.get("followed", [task])
        ]

    def fail(self, state: State, retry_delay: float | None, error: BaseException) -> NoReturn:
        said = text = f"It called sys.exit({error.code!r})." if isinstance(error, SystemExit) else str(error)
        if isinstance(error, AirflowNotFoundException) and self.supervisor.missing_connections:
            text += f'. Add "{self.supervisor.missing_connections[-1]}" to its container\'s connections.'
        if is_left_behind(error):
            text += ". Only the DAGs' folder is deployed, so move it into that, or put it in the image."
        text = masked(text)
        if text != said or not isinstance(error, Exception):
            # The cause is stored, so it is raised again under its own name with text that is safe to keep.
            kind = type(type(error).__name__, (Exception,), {"__module__": type(error).__module__})
            error = kind(text).with_traceback(error.__traceback__)
        is_final = state == State.FAILED and type(error).__name__ != AirflowTaskTerminated.__name__
        if is_final and self.attempt["retriesLeft"] > 0:
            log.error("The task failed", exc_info=error)
            raise leeward.Fail(f"{type(error).__name__}: {text}")
        raise delayed(error, retry_delay)


def run_task(file: str, dag_id: str, task_id: str) -> dict[str, Any]:
    try:
        get_listener_manager().hook.on_starting(component=task_runner.TaskRunnerMarker())
    except Exception:
        log.exception("A listener failed")
    with task_runner.flush_spans():
        return Try(file, dag_id, task_id).run()
