// A DAG that the check calls ready is never refused a grant as it runs.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { readFolder } from '../../cdk/airflow/airflow-dags';
import { describeFolder } from '../../cdk/airflow/describer';
import { LOCAL_CACHE_VARIABLE } from '../../lib/spec/deploy/cache';
import { scratch } from '../local/support';
import { airflowPython } from '../support/airflow';
import { workshop } from '../support/dags';

const python = await airflowPython();
const VARIABLE = 'from airflow.sdk import Variable';
const setting = (key: string) => `${VARIABLE}\ndef run(): Variable.set("${key}", "1")`;

/** The task's code is on line 6. */
const dag = (id: string, code: string, head = '', bash = 'true') => `from airflow.sdk import DAG, Variable, task
from airflow.providers.standard.operators.bash import BashOperator
${head}
with DAG("${id}"):
    @task
    def work(shop, ti, **context): ${code}
    work("north") >> BashOperator(task_id="shell", bash_command=${JSON.stringify(bash)})
`;

const DAGS: Record<string, [code: string, head?: string, bash?: string]> = {
  passed_on: ['Variable.set("mark", "1")', 'from common.compat import Variable'],
  subclass: ['Store.delete("mark")', 'from common.compat import *'],
  formatted: ['Variable.set("a_{}".format(shop), "1"); Variable.set("b_%s" % shop, "1")'],
  dated: [
    'Variable.set(KEY, "1"); Variable.set(FIXED, "1")',
    'from common.compat import FIXED; import time; KEY = f"mark_{time.time()}"',
  ],
  by_name: ['importlib.import_module(f"jobs.{shop}").run()', 'import importlib'],
  on_path: ['sys.path.append(os.path.join(os.path.dirname(__file__), "lib")); import marks', 'import os, sys'],
  library: ['acme.Previous; acme.run()', 'import acme'],
  included: ['pass', '', 'sql/run.sh'],
  own_run: ['ti.xcom_pull("shell", dag_id=ID, run_id=context["run_id"]); ti.get_dr_count(ti.dag_id)', 'ID = "own_run"'],
  previous: ['ti.xcom_pull("shell", run_id=ti.get_previous_dagrun().run_id)'],
  enumerated: ['Variable.set(KEY, "1")', 'from common.compat import Keys; KEY = Keys.MARK'],
  odd_key: ['Variable.set(f"orders:{shop}", "1")'],
  by_run_id: ['ti.xcom_pull("shell", run_id=Variable.get("last"))'],
  other_dag: ['ti.xcom_pull("work", dag_id="dated", include_prior_dates=True)'],
  other_run: ['ti.get_dagrun_state("dated", shop)'],
  in_template: ['pass', '', "echo {{ ti.xcom_pull('work', dag_id='dated') | upper }}"],
  source: ['context["inlet_events"][shop][-1].source_task_instance.xcom_pull()'],
  command: ['pass', '', 'date && airflow variables set mark 1'],
};

const home = scratch(
  {
    ...Object.fromEntries(Object.entries(DAGS).map(([id, parts]) => [`dags/${id}.py`, dag(id, ...parts)])),
    'dags/common/compat.py': `${VARIABLE}
import enum
FIXED = "fixed"
class Store(Variable): pass
class Keys(str, enum.Enum): MARK = "mark"`,
    'dags/jobs/north.py': setting('north'),
    'dags/jobs/south.py': setting('south'),
    'dags/lib/marks.py': setting('mark'),
    'dags/sql/run.sh': "echo {% include 'sql/last.j2' %}",
    'dags/sql/last.j2': "{{ ti.xcom_pull('work', include_prior_dates=True) }}",
    'site/acme/__init__.py': 'from .marks import run\nfrom .operators import Previous',
    'site/acme/marks.py': setting('acme'),
    'site/acme/operators.py': `from airflow.sdk import BaseOperator
class Previous(BaseOperator):
    def execute(self, context): return context["ti"].xcom_pull(include_prior_dates=True)`,
  },
  afterAll,
);
const folder = join(home, 'dags');
const zips = `
from zipfile import ZipFile
with ZipFile("packed.zip", "w") as packed:
    packed.writestr("orders.py", ${JSON.stringify(dag('zipped', 'import later'))})
    packed.writestr("later.py", ${JSON.stringify(setting('later'))})`;
execFileSync(python, ['-I', '-c', zips], { cwd: folder });

vi.stubEnv('PYTHONPATH', join(home, 'site'));
vi.stubEnv(LOCAL_CACHE_VARIABLE, join(home, 'cache'));
const described = describeFolder({ folder, python, environment: {} }).files.flatMap(({ dags }) => dags);
function reports(allow = {}) {
  const { stack, orchestrator, container } = workshop();
  const translated = readFolder(stack, { orchestrator, container, folder, python, allow });
  return new Map(
    translated.map(({ report }) => [report.dagId, [...report.lines('refusal'), ...report.lines('difference')]]),
  );
}
const [said, saidIfAllowed] = [reports(), reports({ by_run_id: { earlierXComs: true } })];
vi.unstubAllEnvs();

test.each([
  ['passed_on', ['mark'], false],
  ['subclass', ['mark'], false],
  ['formatted', ['a_*', 'b_*'], false],
  ['dated', ['mark_*', 'fixed'], false],
  ['by_name', ['north', 'south'], false],
  ['on_path', ['mark'], false],
  ['zipped', ['later'], false],
  ['library', ['acme'], true],
  ['included', [], true],
  ['own_run', [], false],
  ['previous', [], true],
])('what %s needs is found in its code', (id, keys, earlierXComs) => {
  const needs = described.find((each) => each.id === id)?.needs;
  expect(needs).toMatchObject({ earlierXComs, changeVariables: keys.map((key) => ({ key })) });
  expect(said.get(id)?.filter((line) => !line.includes('../site/acme'))).toEqual([]);
});

test.each([
  ['enumerated', 'enumerated.py:6: It changes a variable whose key is known only as it runs.'],
  ['odd_key', 'odd_key.py:6: It changes the variable "orders:*", which fails.'],
  ['by_run_id', 'by_run_id.py:6: It reads XComs by run_id.'],
  ['other_dag', 'other_dag.py:6: xcom_pull() fails if it searches the runs of another DAG.'],
  ['other_run', 'other_run.py:6: get_dagrun_state() fails for a run of another DAG, unless'],
  ['in_template', 'in_template.py:7, task "shell": xcom_pull() fails if it searches the runs of another DAG.'],
  ['source', "source.py:6: Reading the XComs of an event's source fails, unless"],
  ['command', 'command.py:7, task "shell": `airflow variables` opens Airflow\'s database'],
])('what would fail in %s is said beforehand', (id, line) => {
  expect(said.get(id)).toEqual([expect.stringContaining(line)]);
});

test('nothing is said of what is allowed', () => {
  expect(saidIfAllowed.get('by_run_id')).toEqual([]);
});
