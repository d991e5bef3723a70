import os
from datetime import datetime, timezone

from airflow.sdk import DAG, Variable, task


@task(multiple_outputs=True)
def extract():
    return {"id": 2**53 + 1, "at": datetime(2026, 3, 1, tzinfo=timezone.utc), "padding": "x" * 1_000_000}


@task
def scale(amount):
    return amount * Variable.get("factor", deserialize_json=True)


@task
def report(amounts, id, at, padding, ds=None):
    print("Reporting", ds)
    return [sum(amounts), str(id), at.isoformat(), len(padding)]


# The same file is deployed on a warm container and on one that is not.
with DAG(f"orders_{os.environ['KIND']}"):
    orders = extract()
    report(scale.expand(amount=[1, 2]), orders["id"], orders["at"], orders["padding"])
