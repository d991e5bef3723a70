from datetime import datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.sdk import DAG, CronTriggerTimetable


class Workdays(CronTriggerTimetable):
    pass


with DAG("timetable", schedule=Workdays("0 0 * * *", timezone="UTC"), start_date=datetime(2026, 1, 1)):
    EmptyOperator(task_id="work")

with DAG("old_template"):
    BashOperator(task_id="work", bash_command="echo {{ execution_date }}")

with DAG("arguments", fail_fast=True):
    BashOperator(task_id="work", bash_command="true", run_as_user="root")

with DAG("computed_trigger"):
    TriggerDagRunOperator(task_id="start", trigger_dag_id="{{ params.target }}")

with DAG("wrong_task"):
    ExternalTaskSensor(task_id="wait", external_dag_id="fine", external_task_id="absent")

with DAG("odd_id"):
    EmptyOperator(task_id="größe")

with DAG("different", default_args={"queue": "big"}):
    BashOperator(task_id="one", bash_command="true")
    BashOperator(task_id="two", bash_command="true", email="team@example.com")

with DAG("fine"):
    BashOperator(task_id="work", bash_command="echo {{ params.execution_date }} 'next_ds'")
