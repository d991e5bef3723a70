import os
from datetime import datetime, timezone

from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import BaseOperator, PokeReturnValue, dag, task
from results import save
from triggers import EchoTrigger


class DeferringOperator(BaseOperator):
    template_fields = ("day",)

    def __init__(self, day, **options):
        super().__init__(**options)
        self.day = day

    def execute(self, context):
        context["ti"].xcom_push("before", "kept")
        moment = datetime(2026, 3, 1, tzinfo=timezone.utc)
        self.defer(trigger=EchoTrigger({"at": moment}), method_name="finish")

    def finish(self, context, event):
        return [event["at"].isoformat(), self.day, context["ti"].try_number]


@dag
def waits():
    @task.sensor(mode="reschedule", poke_interval=1, timeout=600)
    def third_time(task_reschedule_count=None, ti=None):
        return PokeReturnValue(task_reschedule_count == 2, [task_reschedule_count, ti.try_number])

    @task(trigger_rule="all_done")
    def report(sensed, resumed, ti=None):
        save("report", [sensed, resumed, ti.xcom_pull("deferred", key="before")])

    done = report(third_time(), DeferringOperator(task_id="deferred", day="{{ ds }}").output)
    never = {"python_callable": lambda: False, "poke_interval": 1, "timeout": 1}
    PythonSensor(task_id="gives_up_softly", mode="reschedule", soft_fail=True, **never)
    PythonSensor(task_id="gives_up", retries=2, on_failure_callback=lambda context: save("gave_up", context["ti"].try_number), **never)
    FileSensor(task_id="file", filepath=os.environ.get("RESULTS", "") + "/report", deferrable=True, poke_interval=1) << done


waits()
