"""One of the DAGs that are listed from a file each. leeward-single.ts defines the same."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, chain

with DAG("single_NUMBER"):
    chain(*[BashOperator(task_id=f"t{n}", bash_command="/bin/true") for n in range(5)])
