from uuid import uuid4

from airflow.sdk import DAG, BaseOperator


class SubmitOperator(BaseOperator):
    def __init__(self, **options):
        super().__init__(**options)
        self.token = str(uuid4())

    def execute(self, context):
        return self.dag.get_task("t0").token


with DAG("draws_a_token"):
    for number in range(4):
        SubmitOperator(task_id=f"t{number}")
