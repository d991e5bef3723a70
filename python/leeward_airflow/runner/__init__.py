"""Runs one task on the task runner of Airflow, and stands in for the supervisor that would answer its messages."""
