from airflow.sdk import DAG, task
from history import count_runs

with DAG("database"):
    task(count_runs)()
