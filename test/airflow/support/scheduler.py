"""Runs DAGs under Airflow's own scheduler, API server and triggerer, on loopback."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from airflow.api.common.trigger_dag import trigger_dag
from airflow.models import DagModel, DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType

LIMIT_SECONDS = 240


def wait_until(what, is_done):
    deadline = time.monotonic() + LIMIT_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(1)


@contextmanager
def services():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"
    environment = {
        **os.environ,
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": origin,
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
        "AIRFLOW__CORE__PARALLELISM": "6",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False",
    }

    def is_serving():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    # The servers of task logs would listen on every interface.
    commands = (
        ["api-server", "--apps=execution"],
        ["scheduler", "--skip-serve-logs"],
        ["triggerer", "--skip-serve-logs"],
    )
    started = [
        subprocess.Popen([sys.executable, "-m", "airflow", *command], env=environment, start_new_session=True)
        for command in commands
    ]
    try:
        wait_until("the API server", is_serving)
        yield
    finally:
        for service in started:
            os.killpg(service.pid, signal.SIGKILL)
            service.wait()


def run_under_scheduler(dag_ids, logical_date):
    """Gives one ended run of each, by its DAG's id. Every DAG is active, so that one can trigger another."""

    def runs():
        with create_session() as session:
            found = session.query(DagRun).filter(DagRun.dag_id.in_(dag_ids), DagRun.logical_date == logical_date)
            return {run.dag_id: run for run in found}

    with create_session() as session:
        session.query(DagModel).update({"is_paused": False})
    with services():
        for dag_id in dag_ids:
            trigger_dag(dag_id, triggered_by=DagRunTriggeredByType.TEST, logical_date=logical_date)
        wait_until("the runs to end", lambda: all(run.end_date for run in runs().values()))
    return runs()
