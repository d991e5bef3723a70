"""Usage: record.py CONDITIONS OUTPUT DAG_ID...

Runs each DAG of the folder once under the real Airflow, and writes what happened as JSON. It uses `dag.test()`, except
for those in the conditions' `underScheduler`.
$AIRFLOW_HOME must be an empty folder. Tasks may save JSON files under $RESULTS.
"""

import json
import os
import sys
from datetime import datetime
from pathlib import Path
from unittest import mock

import airflow
from airflow.dag_processing import dagbag
from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.models.asset import AssetActive, AssetEvent, AssetModel
from airflow.sdk.execution_time import task_runner
from airflow.utils.db import initdb
from airflow.utils.session import create_session
from scheduler import run_under_scheduler

conditions, output, dag_ids = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:]
folder = os.environ["AIRFLOW__CORE__DAGS_FOLDER"]
logical_date = datetime.fromisoformat(conditions["logicalDate"])
under_scheduler = conditions.get("underScheduler", {})


def isolate_assets(dag):
    """No DAG sees another's events. Nor does it clash with another's assets, as two of Airflow's examples would."""
    own = {getattr(each, "name", None) for task in dag.tasks for each in (*task.inlets, *task.outlets)}
    with create_session() as session:
        session.query(AssetEvent).delete()
        for asset in session.query(AssetModel).filter(AssetModel.name.in_(own)).all():
            session.query(AssetActive).filter(
                (AssetActive.uri == asset.uri) | (AssetActive.name == asset.name)
            ).delete()
            session.add(AssetActive(name=asset.name, uri=asset.uri))
            if asset.name in conditions.get("assetEvents", {}).get(dag.dag_id, ()):
                session.add(AssetEvent(asset_id=asset.id))


def outcome_of(run):
    tasks = {
        each.task_id + (f"[{each.map_index}]" if each.map_index >= 0 else ""): each.state
        for each in run.get_task_instances()
    }
    files = sorted(Path(os.environ["RESULTS"]).iterdir())
    saved = {file.name: json.loads(file.read_text()) for file in files}
    for file in files:
        file.unlink()
    return {"run": run.state, "tasks": dict(sorted(tasks.items())), "results": saved}


def record(dag):
    isolate_assets(dag)
    run_task, causes = task_runner.run, {}

    def noting_cause(ti, *args):
        state, message, error = run_task(ti, *args)
        if state == "failed":
            causes[ti.task_id] = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        return state, message, error

    try:
        with mock.patch.object(task_runner, "run", noting_cause):
            run = dag.test(logical_date=logical_date, run_conf=conditions.get("params", {}).get(dag.dag_id))
    except Exception as error:
        return {"id": dag.dag_id, "expect": {"run": f"not run: {error}", "tasks": {}, "results": {}}}
    return {"id": dag.dag_id, "expect": outcome_of(run), **({"causes": causes} if causes else {})}


initdb()
DagBundlesManager().sync_bundles_to_db()
bag = dagbag.BundleDagBag(Path(folder), bundle_path=Path(folder), bundle_name="dags-folder")
dag_ids = dag_ids or sorted(bag.dags)
scheduled = [dag_id for dag_id in dag_ids if dag_id in under_scheduler]
triggered = [other for dag_id in scheduled for other in under_scheduler[dag_id]]
bag.dags = {dag_id: bag.dags[dag_id] for dag_id in [*dag_ids, *triggered]}
dagbag.sync_bag_to_db(bag, "dags-folder", None)
runs = run_under_scheduler(scheduled, logical_date) if scheduled else {}
cases = [{"id": dag_id, "expect": outcome_of(run)} for dag_id, run in runs.items()]
# `dag.test()` would read and store the whole folder again for each DAG.
with mock.patch.object(dagbag, "BundleDagBag"), mock.patch.object(dagbag, "sync_bag_to_db"):
    cases += [record(bag.dags[dag_id]) for dag_id in dag_ids if dag_id not in scheduled]
Path(output).write_text(json.dumps({"recordedWith": f"Apache Airflow {airflow.__version__}", "cases": cases}))
