"""Runs a deferred task's trigger in the task's own process, where Airflow would use its triggerer."""

from __future__ import annotations

import asyncio
import signal
import traceback
from typing import Any

from airflow.sdk._shared.module_loading import import_string
from airflow.sdk.bases.operator import TRIGGER_FAIL_REPR, TriggerFailureReason
from airflow.sdk.exceptions import AirflowTaskTerminated
from airflow.sdk.execution_time.comms import DeferTask
from airflow.sdk.serde import deserialize, serialize

from .logs import log

STOPPED = "Leeward stopped the task."


async def first_event(trigger: Any, timeout: float | None) -> Any:
    async def listen() -> Any:
        async for event in trigger.run():
            return event
        raise RuntimeError("The trigger ended without an event.")

    listening = asyncio.ensure_future(listen())
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    waits = [listening, asyncio.ensure_future(stopped.wait())]
    try:
        await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if stopped.is_set():
            await trigger.on_kill()
            raise AirflowTaskTerminated(STOPPED)
        return listening.result() if listening.done() else None
    finally:
        for wait in waits:
            wait.cancel()
        await asyncio.gather(*waits, return_exceptions=True)
        try:
            await trigger.cleanup()
        except Exception:
            log.exception("The trigger's cleanup failed")


def await_trigger(deferral: DeferTask, ti: Any, seconds_left: float | None) -> tuple[str, Any, Any]:
    """The method with which the task resumes, its arguments, and the trigger's event if there was one."""
    limits = [seconds_left, deferral.trigger_timeout and deferral.trigger_timeout.total_seconds()]
    log.info("Waiting for %s.", deferral.classpath)
    try:
        trigger = import_string(deferral.classpath)(**deserialize(deferral.trigger_kwargs))
        trigger.task_instance = ti
        event = asyncio.run(first_event(trigger, min((limit for limit in limits if limit is not None), default=None)))
        if event is None:
            return TRIGGER_FAIL_REPR, {"error": TriggerFailureReason.TRIGGER_TIMEOUT.value}, None
        return deferral.next_method, serialize({**deserialize(deferral.next_kwargs), "event": event.payload}), event
    except Exception as error:
        reason = f"{TriggerFailureReason.TRIGGER_FAILURE.value}: {type(error).__name__}: {error}"
        return TRIGGER_FAIL_REPR, {"error": reason, "traceback": traceback.format_exc().splitlines()}, None
