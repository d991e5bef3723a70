"""Values for another DAG that only Python can work out."""

from datetime import timedelta

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, task

with DAG("computes"):

    @task
    def plan():
        return {"shops": ["north", "süd"]}

    @task
    def read_back(ti=None):
        return ti.xcom_pull("echo", dag_id="receives", run_id=ti.xcom_pull("start", key="trigger_run_id"))

    start = TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="receives",
        logical_date="{{ macros.ds_add(ds, -7) }}",
        conf={"plan": plan(), "day": "{{ macros.ds_add(ds, 1) }}"},
        wait_for_completion=True,
    )
    sensor = {"external_dag_id": "receives", "timeout": 60}
    wait = ExternalTaskSensor(task_id="wait", execution_date_fn=lambda date: date - timedelta(days=7), **sensor)
    start >> wait >> read_back()
    ExternalTaskSensor(task_id="several", execution_date_fn=lambda date: [date, date - timedelta(days=1)], **sensor)

with DAG("receives"):

    @task
    def echo(ds=None, dag_run=None):
        return [ds, dag_run.conf]

    echo()
