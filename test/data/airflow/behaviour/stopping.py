import asyncio
import time
from datetime import timedelta

from airflow.sdk import BaseOperator, dag
from airflow.triggers.base import BaseTrigger, TaskSuccessEvent, TriggerEvent
from results import save


class Trigger(BaseTrigger):
    def __init__(self, behaviour):
        super().__init__()
        self.behaviour = behaviour

    def serialize(self):
        return f"{__name__}.Trigger", {"behaviour": self.behaviour}

    async def run(self):
        if self.behaviour == "hang":
            print("Waiting.")
            await asyncio.sleep(3600)
        if self.behaviour == "break":
            raise ConnectionError("The queue is gone.")
        yield TaskSuccessEvent(xcoms={"return_value": "early"}) if self.behaviour == "end" else TriggerEvent(1)

    async def on_kill(self):
        save("trigger", "killed")


class Deferring(BaseOperator):
    def __init__(self, behaviour, patience=None, **options):
        super().__init__(**options)
        self.behaviour = behaviour
        self.patience = patience

    def execute(self, context, event=0, total=0):
        if total + event == 2:
            return total + event
        self.defer(trigger=Trigger(self.behaviour), method_name="execute", kwargs={"total": total + event}, timeout=self.patience)


class Sleeping(BaseOperator):
    def execute(self, context):
        print("Waiting.")
        time.sleep(3600)

    def on_kill(self):
        save("operator", "killed")


@dag
def stopped():
    Sleeping(task_id="sleeping")
    Deferring(task_id="deferred", behaviour="hang")


@dag
def deferrals():
    Deferring(task_id="twice", behaviour="fire")
    Deferring(task_id="ended_by_trigger", behaviour="end")
    Deferring(task_id="broken", behaviour="break")
    Deferring(task_id="impatient", behaviour="hang", patience=timedelta(seconds=0.1))
    Deferring(task_id="timed_out", behaviour="hang", execution_timeout=timedelta(seconds=2))


stopped()
deferrals()
