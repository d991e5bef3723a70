"""Reads a folder of Airflow DAGs at synthesis. `cdk/airflow/description.ts` gives the shape of the result."""
