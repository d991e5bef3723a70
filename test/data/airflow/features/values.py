from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import Param, Variable, dag, get_current_context, task
from results import save

VALUES = {
    "date": date(2026, 3, 1),
    "decimal": Decimal("0.10"),
    "duration": timedelta(hours=36),
    "float": [2.0, 1e300],
    "moment": datetime(2026, 3, 1, 12, 0, 0, 123456, tzinfo=timezone.utc),
    "negative": -(2**63),
    "order": {"b": 1, "10": 2, "2": 3},
    "set": {3},
    "text": 'Grüße, 世界 🌍 "$(id)"\n',
    "tuple": (1, "a"),
    "uuid": UUID(int=7),
    "a key/with spaces": False,
}


@dag
def xcom_types():
    @task
    def push(ti=None):
        for key, value in VALUES.items():
            ti.xcom_push(key, value)
        return "0123456789" * 150_000

    @task
    def pull(large, ti=None):
        save("types", {key: repr(ti.xcom_pull(task_ids="push", key=key)) for key in VALUES})
        absent = [ti.xcom_pull(task_ids="push", key="absent"), ti.xcom_pull(task_ids="nobody")]
        save("others", [large == "0123456789" * 150_000, absent, ti.xcom_pull(task_ids=["push", "pull"], key="date")])

    pull(push())


@dag
def xcom_tries():
    @task(retries=1, retry_delay=timedelta(seconds=1))
    def twice(ti=None, task_state_store=None):
        seen = [ti.xcom_pull(key="first"), repr(task_state_store.get("job")), ti.try_number, ti.max_tries]
        save(f"try{ti.try_number}", seen)
        if ti.try_number == 1:
            ti.xcom_push("first", "stale")
            task_state_store.set("job", {"id": 2**53 + 1})
            raise RuntimeError("The first try fails.")
        ti.xcom_push("second", "fresh")

    @task
    def broken(ti=None):
        ti.xcom_push("progress", 40)
        raise RuntimeError("It stops halfway.")

    @task(trigger_rule="all_done")
    def report(ti=None):
        pulled = [ti.xcom_pull("twice", key="first"), ti.xcom_pull("twice", key="second")]
        states = ti.get_task_states(dag_id=ti.dag_id, run_ids=[ti.run_id])[ti.run_id]
        failed = ti.get_ti_count(dag_id=ti.dag_id, run_ids=[ti.run_id], states=["failed"])
        save("report", [pulled, ti.xcom_pull("broken", key="progress"), states, failed])

    [twice(), broken()] >> report()


@dag(
    params={"shop": "north", "limit": Param(3, type="integer")},
    user_defined_macros={"shout": str.upper},
    render_template_as_native_obj=True,
)
def templates_and_settings():
    @task(params={"shop": "south"})
    def render(rendered, params=None):
        context = get_current_context()
        names = ("ds", "ds_nodash", "ts", "ts_nodash", "logical_date", "task_instance_key_str", "task_reschedule_count")
        run = context["dag_run"]
        save("context", [{name: context[name] for name in names}, run.conf, run.run_type.value, run.state.value])
        save("rendered", [rendered, params, bool(context["prev_data_interval_end_success"])])

    @task
    def write():
        Variable.set("made", {"id": 2**53 + 1, "ratio": 2.0}, serialize_json=True)
        Variable.set("made_too", "x")
        Variable.delete("made_too")

    @task
    def read(conn=None):
        made = Variable.get("made", deserialize_json=True)
        save("variables", [repr(made), Variable.get("made_too", default=None), list(Variable.keys("made"))])
        warehouse = conn.warehouse
        save("connection", [warehouse.host, warehouse.port, warehouse.schema, warehouse.password == "made-up"])

    @task
    def collect(ti=None):
        save("collected", ti.xcom_pull("shell"))

    render(["{{ params.limit + 1 }}", "{{ shout(params.shop) }}", "{{ macros.ds_format(ds, '%Y-%m-%d', '%d %b') }}"])
    shell = BashOperator(
        task_id="shell", bash_command="echo $AIRFLOW_CTX_TASK_ID {{ var.json.made.id }} {{ var.value.region }}"
    )
    write() >> [read(), shell]
    shell >> collect()


xcom_types()
xcom_tries()
templates_and_settings()
