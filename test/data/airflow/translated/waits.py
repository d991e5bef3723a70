from datetime import time, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.providers.standard.sensors.date_time import DateTimeSensor
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.providers.standard.sensors.time import TimeSensor
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import DAG, TaskGroup

with DAG("times"):
    TimeSensor(task_id="morning", target_time=time(9))
    TimeSensor(task_id="too_late", target_time=time(23), timeout=60, soft_fail=True)
    TimeDeltaSensor(task_id="delta", delta=timedelta(hours=2), deferrable=True)
    DateTimeSensor(task_id="date", target_time="{{ data_interval_end }}")

with DAG("polling"):
    BashSensor(task_id="poll", bash_command="false", mode="reschedule", poke_interval=600)
    EmptyOperator(task_id="noisy", on_success_callback=print)

with DAG("parent", params={"shop": "north"}):
    TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="child",
        logical_date="{{ logical_date }}",
        conf={"path": "{{ params.shop }}/{{ ds }}", "sizes": [1, 2]},
        wait_for_completion=True,
        allowed_states=["success", "failed"],
        failed_states=[],
    )
    ExternalTaskSensor(task_id="group", external_dag_id="child", external_task_group_id="load")
    ExternalTaskSensor(task_id="strict", external_dag_id="child", failed_states=["failed"])
    ExternalTaskSensor(task_id="soft", external_dag_id="child", failed_states=["failed"], soft_fail=True)
    ExternalTaskSensor(task_id="patient", external_dag_id="child", timeout=3600)
    ExternalTaskSensor(
        task_id="yesterday", external_dag_id="child", execution_delta=timedelta(days=1), timeout=60, soft_fail=True
    )

with DAG("child"):
    with TaskGroup("load") as load:
        EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
    load >> BashOperator(task_id="finish", bash_command="true")

with DAG("computed"):
    TriggerDagRunOperator.partial(task_id="each", trigger_dag_id="child").expand(
        conf=[{"day": "{{ macros.ds_add(ds, 1) }}"}, {"day": "never"}]
    )
    ExternalTaskSensor(
        task_id="wait", external_dag_id="child", execution_date_fn=lambda date: date - timedelta(days=7), timeout=1
    )
