from datetime import time, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
from airflow.providers.standard.sensors.time import TimeSensor
from airflow.sdk import DAG, Variable

HOUR = timedelta(hours=1)
MARK = "mark"

with DAG("limits", default_args={"external_dag_id": "elsewhere", "timeout": 6 * HOUR}):
    ExternalTaskSensor(task_id="reschedules", mode="reschedule", execution_timeout=HOUR)
    ExternalTaskSensor(task_id="pokes", soft_fail=True, execution_timeout=HOUR)
    ExternalTaskSensor(task_id="once", timeout=0)
    ExternalTaskSensor(task_id="silent", failed_states=["failed"], silent_fail=True)
    TimeSensor(task_id="deferred", target_time=time(23), deferrable=True)

with DAG("own_params", params={"shop": "north"}, default_args={"conf": {"shop": "{{ params.shop }}"}}):
    TriggerDagRunOperator(task_id="plain", trigger_dag_id="elsewhere")
    TriggerDagRunOperator(task_id="own", trigger_dag_id="elsewhere", params={"shop": "south"})
    TriggerDagRunOperator(task_id="native", trigger_dag_id="elsewhere", render_template_as_native_obj=True)

with DAG("in_a_template"):
    BashOperator(task_id="work", bash_command="earlier.sh")

for dag_id in ("intervals", "six_hours"):
    with DAG(f"starts_{dag_id}"):
        TriggerDagRunOperator(task_id="start", trigger_dag_id=dag_id, logical_date="2027-03-05T01:00:00Z")


def changes(ti, shop):
    """Without include_prior_dates."""
    ti.xcom_pull("work", include_prior_dates=False)
    Variable.set(MARK, 1)
    Variable.delete(key=f"{MARK}_{shop}_{ti.task_id}_done")
    Variable.set(f"{shop}_{ti.task_id}", 1)
