import time

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG

READ_AT = str(time.time_ns())

with DAG("reads_the_clock"):
    for number in range(4):
        PythonOperator(task_id=f"t{number}", python_callable=lambda: READ_AT)
