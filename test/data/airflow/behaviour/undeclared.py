"""Nothing here shows what these tasks want, as when the code is an installed operator's."""

from airflow.sdk import Variable, dag, task


def tasks():
    @task
    def produce(ds=None):
        return ds

    @task
    def search(ti=None):
        return ti.xcom_pull("produce", **{"include_" + "prior_dates": True})

    @task
    def by_id(ti=None, params=None):
        return ti.xcom_pull("produce", run_id=params["run_id"] or ti.run_id)

    @task
    def change(params=None):
        Variable.set(params["key"], "changed")

    @task
    def change_own(dag=None):
        key = f"mark_{dag.dag_id}"
        Variable.set(key, "1")
        return Variable.get(key)

    produce() >> [search(), by_id(), change(), change_own()]


for dag_id in ("undeclared", "allowed"):
    dag(dag_id, params={"run_id": "", "key": "shared"})(tasks)()
