import multiprocessing
import sys

from airflow.sdk import Variable, dag, task, task_group

REGION = Variable.get("region", default="unset")


def check_in_a_fork(_):
    return Variable.get("region")


@dag
def processes():
    @task
    def at_top_level():
        return REGION

    @task
    def in_forks():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            return pool.map(check_in_a_fork, range(4))

    @task.external_python(python=sys.executable)
    def in_another_interpreter(dag_run=None):
        from airflow.sdk import Variable

        return [Variable.get("region"), dag_run.conf]

    @task
    async def in_a_coroutine(ti=None):
        await ti.axcom_push("region", Variable.get("region"))
        return await ti.axcom_pull(key="region")

    @task
    def conf(dag_run=None):
        return dag_run.conf

    at_top_level(), in_forks(), in_another_interpreter(), in_a_coroutine(), conf()


@dag
def branches_in_a_map():
    @task.branch
    def choose(n):
        return "each.odd" if n % 2 else "each.even"

    @task
    def side():
        pass

    @task_group
    def each(n):
        choose(n) >> [side.override(task_id="even")(), side.override(task_id="odd")()]

    each.expand(n=[0, 1])


processes()
branches_in_a_map()
