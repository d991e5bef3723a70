import os
from datetime import timedelta

import pendulum
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG

# A step's variables are not set where the file is read for all.
READER = os.environ.get("LEEWARD_TASK_ID", "launcher")

with DAG("read_once", start_date=pendulum.datetime(2026, 1, 1, tz="UTC"), dagrun_timeout=timedelta(hours=1)):
    for number in range(4):
        PythonOperator(task_id=f"t{number}", python_callable=lambda: READER)
