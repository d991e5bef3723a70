from datetime import timedelta

import pendulum
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, AssetOrTimeSchedule, CronTriggerTimetable, MultipleCronTriggerTimetable
from airflow.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable

START = pendulum.datetime(2026, 1, 1, 0, 20, tz="Europe/Paris")
ORDERS = Asset(name="orders", uri="s3://shop/orders")

for dag_id, schedule in {
    "cron": "30 2 * * *",
    "crons": MultipleCronTriggerTimetable("0 9 * * *", "0 17 * * *", timezone="Asia/Tokyo"),
    "intervals": CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    "six_hours": DeltaDataIntervalTimetable(timedelta(hours=6)),
    "either": AssetOrTimeSchedule(timetable=CronTriggerTimetable("0 6 * * *", timezone="UTC"), assets=[ORDERS]),
    "once": "@once",
    "consumer": Asset.ref(uri="s3://shop/orders") & (Asset("eu") | Asset("us")),
}.items():
    with DAG(dag_id, schedule=schedule, start_date=START):
        EmptyOperator(task_id="work")

with DAG("catching_up", schedule="@daily", start_date=pendulum.datetime(2026, 1, 1), catchup=True):
    EmptyOperator(task_id="work")

with DAG("producer"):
    EmptyOperator(task_id="work", outlets=[ORDERS, Asset("eu")])
