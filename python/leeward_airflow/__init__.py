"""Describes Airflow DAGs, and runs their tasks, with the Airflow that the user has installed."""
