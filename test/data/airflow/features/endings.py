import sys
import time
from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import BaseOperator, ExceptionRetryPolicy, RetryAction, RetryRule, dag, setup, task, teardown
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from results import save


def noting(event):
    def callback(context):
        error = context.get("exception")
        save(f"{context['ti'].task_id}.{event}", [context["ti"].try_number, error and type(error).__name__])

    return callback


CALLBACKS = {f"on_{event}_callback": noting(event) for event in ("execute", "success", "failure", "retry", "skipped")}
POLICY = ExceptionRetryPolicy(
    rules=[
        RetryRule(exception=KeyError, action=RetryAction.FAIL),
        RetryRule(exception=OSError, action=RetryAction.RETRY, retry_delay=timedelta(seconds=1)),
    ]
)


class SlowOperator(BaseOperator):
    def execute(self, context):
        time.sleep(600)

    def on_kill(self):
        save("killed", self.task_id)


@dag(
    default_args={**CALLBACKS, "retry_delay": timedelta(seconds=1)},
    on_failure_callback=lambda context: save("dag.failure", [context["dag"].dag_id, context["reason"]]),
    on_success_callback=lambda context: save("dag.success", context["reason"]),
)
def callbacks_on_failure():
    @task(retries=3)
    def final():
        raise AirflowFailException("No retry would help.")

    @task(retries=1)
    def exits():
        sys.exit(0)

    @task
    def skips():
        raise AirflowSkipException

    @task(retries=3, retry_delay=timedelta(hours=1), retry_policy=POLICY)
    def by_policy(ti=None):
        raise OSError if ti.try_number == 1 else KeyError

    final(), exits(), skips(), by_policy()
    SlowOperator(task_id="slow", execution_timeout=timedelta(seconds=1))
    BashOperator(task_id="undefined", bash_command="echo {{ nothing }}")


@dag(
    on_failure_callback=lambda context: save("dag.failure", context["reason"]),
    on_success_callback=[lambda context: save("dag.success", [context["reason"], context["ds"]])],
)
def callbacks_on_success():
    @setup
    def start():
        return "cluster-7"

    @task(on_success_callback=[lambda context: 1 / 0, noting("success")])
    def work():
        pass

    @teardown
    def stop(cluster):
        save("stopped", cluster)
        raise RuntimeError("A teardown's failure does not fail the run.")

    with stop(start()):
        work()


callbacks_on_failure()
callbacks_on_success()
