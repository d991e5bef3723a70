from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Param, dag, task
from results import save

BIG = 2**63 + 1


@dag
def sends_integers():
    @task
    def find():
        return BIG

    conf = {"ids": [find(), {"low": -BIG}], "text": str(BIG), "plain": BIG}
    TriggerDagRunOperator(task_id="send", trigger_dag_id="takes_integers", conf=conf, wait_for_completion=True)
    TriggerDagRunOperator(task_id="typed", trigger_dag_id="takes_integers", conf={"count": BIG})


@dag(params={"plain": 0, "count": Param(1, type="integer")})
def takes_integers():
    @task
    def take(dag_run=None, params=None):
        save("taken", repr([sorted(dag_run.conf.items()), params["plain"], sorted(params)]))

    take()


@dag
def sends_a_default():
    TriggerDagRunOperator(task_id="send", trigger_dag_id="takes_a_mode", conf={"mode": "full"}, wait_for_completion=True)


@dag(params={"mode": "full", "shop": "north"})
def takes_a_mode():
    @task
    def take(dag_run=None):
        save("conf", dag_run.conf)

    take()


sends_integers(), takes_integers(), sends_a_default(), takes_a_mode()
