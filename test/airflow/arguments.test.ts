import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { airflowPython } from '../support/airflow';
import { ROOT } from '../support/tools';

/** For each class, the arguments that only one of Airflow and Leeward lists, and what Leeward says of the rest if they are set. */
const AUDIT = `
import inspect, json, warnings
warnings.simplefilter("ignore")
from airflow import sdk
from airflow.providers.standard.operators import trigger_dagrun
from airflow.providers.standard.sensors import date_time, external_task, time, time_delta
from leeward_airflow.describe.arguments import ARGUMENTS, check_arguments
from leeward_airflow.describe.findings import Findings, Place

audit = {}
for name, table in ARGUMENTS.items():
    modules = (sdk, trigger_dagrun, date_time, external_task, time, time_delta)
    kind = next(getattr(module, name) for module in modules if hasattr(module, name))
    airflows = set(inspect.signature(kind.__init__).parameters) - {"self", "kwargs"}
    honoured = table.translated | table.left_to_airflow | table.polling
    findings = Findings(Place(""))
    check_arguments(kind, lambda _: object(), findings)
    named = {each["message"].split()[0] for each in findings.all if "not known" not in each["message"]}
    audit[name] = sorted(airflows ^ (honoured | named))
print(json.dumps(audit))`;

test("every argument of Airflow's classes is honoured, named as a difference or refused", async () => {
  const home = mkdtempSync(join(tmpdir(), 'leeward-airflow-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const env = { AIRFLOW_HOME: home, PYTHONPATH: join(ROOT, 'python') };
  const audit = JSON.parse(execFileSync(await airflowPython(), ['-B', '-c', AUDIT], { env, encoding: 'utf8' }));
  const classes = ['DAG', 'BaseOperator', 'BaseSensorOperator', 'TaskGroup', 'Asset', 'Param'];
  expect(Object.keys(audit)).toEqual(
    expect.arrayContaining([...classes, 'TriggerDagRunOperator', 'ExternalTaskSensor']),
  );
  expect(Object.entries<string[]>(audit).filter(([, unknown]) => unknown.length > 0)).toEqual([]);
});
