"""Usage: record.py CONDITIONS OUTPUT DAG_ID...

Runs each DAG of the folder once under the real Airflow, with `dag.test()`, and writes what happened as JSON.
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
from airflow.utils.db import initdb
from airflow.utils.session import create_session

conditions, output, dag_ids = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:]
folder = os.environ["AIRFLOW__CORE__DAGS_FOLDER"]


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


def record(dag):
    results = Path(os.environ["RESULTS"])
    isolate_assets(dag)
    try:
        run = dag.test(
            logical_date=datetime.fromisoformat(conditions["logicalDate"]),
            run_conf=conditions.get("params", {}).get(dag.dag_id),
        )
    except Exception as error:
        return {"id": dag.dag_id, "expect": {"run": f"not run: {error}", "tasks": {}, "results": {}}}
    tasks = {
        each.task_id + (f"[{each.map_index}]" if each.map_index >= 0 else ""): each.state
        for each in run.get_task_instances()
    }
    saved = {file.name: json.loads(file.read_text()) for file in sorted(results.iterdir())}
    for file in results.iterdir():
        file.unlink()
    return {"id": dag.dag_id, "expect": {"run": run.state, "tasks": dict(sorted(tasks.items())), "results": saved}}


initdb()
DagBundlesManager().sync_bundles_to_db()
bag = dagbag.BundleDagBag(Path(folder), bundle_path=Path(folder), bundle_name="dags-folder")
bag.dags = {dag_id: bag.dags[dag_id] for dag_id in dag_ids or sorted(bag.dags)}
dagbag.sync_bag_to_db(bag, "dags-folder", None)
# `dag.test()` would read and store the whole folder again for each DAG.
with mock.patch.object(dagbag, "BundleDagBag"), mock.patch.object(dagbag, "sync_bag_to_db"):
    cases = [record(dag) for dag in bag.dags.values()]
Path(output).write_text(json.dumps({"recordedWith": f"Apache Airflow {airflow.__version__}", "cases": cases}))
