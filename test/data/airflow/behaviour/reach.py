from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Asset, Metadata, dag, task
from airflow.sdk.execution_time.xcom import XCom
from results import save

orders = Asset(name="orders", uri="s3://shop/orders")


@task
def produce(ds=None):
    return ds


@dag(params={"dag_id": "", "run_id": ""})
def snoop():
    @task
    def pull(params=None, ti=None):
        return ti.xcom_pull("produce", **params)

    @task
    def forge(ti=None):
        XCom.set("return_value", "forged", dag_id=ti.dag_id, task_id="produce", run_id=ti.run_id)

    produce() >> [pull(), forge()]


@dag(params={"region": "north"})
def history():
    @task
    def look_back(ti=None, dag_run=None, prev_data_interval_end_success=None):
        previous = ti.get_previous_ti()
        save(
            "history",
            {
                "values": ti.xcom_pull("produce", include_prior_dates=True),
                "previous": previous and [previous.state, previous.logical_date, previous.duration > 0],
                "success": str(prev_data_interval_end_success),
                "conf": [dag_run.conf, dag_run.conf["region"]],
            },
        )

    produce() >> look_back()


@dag
def parent():
    @task
    def read_child(ti=None):
        return ti.xcom_pull("read_parent", dag_id="child", run_id=ti.xcom_pull("start", key="trigger_run_id"))

    start = TriggerDagRunOperator(
        task_id="start", trigger_dag_id="child", conf={"parent": "{{ run_id }}"}, wait_for_completion=True
    )
    produce() >> start >> read_child()


@dag
def child():
    @task
    def read_parent(ti=None, dag_run=None):
        return [dag_run.run_type.value, ti.xcom_pull("produce", dag_id="parent", run_id=dag_run.conf["parent"])]

    read_parent()


@dag
def writer():
    @task(outlets=[orders])
    def write(ti=None, asset_state_store=None):
        asset_state_store[orders].set("watermark", 41)
        ti.xcom_push("path", "part-0")
        yield Metadata(orders, {"rows": 7})

    write()


@dag(schedule=[orders])
def reader():
    @task(inlets=[orders])
    def read(triggering_asset_events=None, inlet_events=None, asset_state_store=None):
        [event] = triggering_asset_events[orders]
        return {
            "event": [event.asset.uri, event.extra, event.source_dag_id],
            "path": event.source_task_instance.xcom_pull(key="path"),
            "extras": [each.extra for each in inlet_events[orders]],
            "watermark": asset_state_store[orders].get("watermark"),
        }

    read()


snoop(), history(), parent(), child(), writer(), reader()
