from datetime import datetime

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.date_time import DateTimeSensor
from airflow.sdk import DAG

TODAY = datetime.now().date().isoformat()

with DAG("clock"):
    DateTimeSensor(task_id="noon", target_time=f"{TODAY}T12:00:00")
    TriggerDagRunOperator(task_id="dated", trigger_dag_id="child", conf={"day": TODAY})
    TriggerDagRunOperator(task_id="plain", trigger_dag_id="child")
