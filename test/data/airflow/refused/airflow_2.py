from airflow import DAG

DAG("old", schedule_interval="@daily")
