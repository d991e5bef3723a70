"""The file has the name of a module that Airflow itself imports."""

import os
from pathlib import Path

from airflow.sdk import dag, task


@dag
def named_like_a_module():
    @task
    def send():
        from email.message import EmailMessage

        Path("draft").touch()
        return EmailMessage.__name__

    @task
    def look():
        return [os.listdir(), Path("dags/email.py").exists(), Path("dags/draft").exists()]

    @task
    def miss():
        Path("include/rates.csv").read_text()

    send() >> [look(), miss()]


named_like_a_module()
