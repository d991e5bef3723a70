import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { RunResult } from '../../lib/runtime/views/runs';
import { TESTER } from '../../lib/testing/test-run';
import { filesHolding, PATIENTLY, ROOT } from '../local/support';
import { airflowPython } from '../support/airflow';
import { LocalAirflow } from './support/local';
import { DATA } from './support/recording';

const PASSWORD = 'made-up-password';
const TOKEN = 'made-up-token';

let leeward: LocalAirflow;
beforeAll(async () => {
  // They are spelt so that the app's own settings, which are stored, do not hold them.
  const environment = {
    AIRFLOW_CONN_WAREHOUSE: `postgres://user:${PASSWORD.replaceAll('-', '%2D')}@db.invalid/sales`,
    AIRFLOW__SECRETS__BACKEND: 'airflow.secrets.local_filesystem.LocalFilesystemBackend',
    AIRFLOW__SECRETS__BACKEND_KWARGS: JSON.stringify({ variables_file_path: join(DATA, 'backend.json') }),
  };
  const allow = { allowed: { earlierXComs: true, changeVariables: ['shared'] } };
  leeward = await LocalAirflow.open(join(DATA, 'behaviour'), { environment, allow, connections: ['shop'] });
  await leeward.runtime.setConnection('shop', { value: 'mysql://user:shop-password@db.invalid' }, TESTER);
});
afterAll(() => leeward?.close());

const valuesOf = ({ tasks }: RunResult) =>
  Object.fromEntries(Object.entries(tasks).map(([id, { output, error }]) => [id, error ?? Object(output).value]));

describe('what people see', () => {
  test('is a plain log, the return value, and an exception with its line', async () => {
    const run = await leeward.run('logs');
    expect(await leeward.log(run, 'speak')).toEqual([
      'Printed.',
      'WARNING - Logged once.',
      'INFO - ::endgroup::',
      "INFO - Done. Returned value was: {'rows': 3}",
    ]);
    expect(valuesOf(run)).toEqual({
      speak: { rows: 3 },
      fail: expect.stringMatching(
        /^It threw ValueError: No rows for today\. \(secrets_and_logs.py, line \d+, in fail\)$/,
      ),
      unknown_connection: expect.stringContaining(`Add "crm" to its container's connections.`),
      too_large: expect.stringContaining('"return_value" has 5000006 bytes, and the limit is 4194304.'),
    });
    expect((await leeward.log(run, 'fail')).filter((line) => line.startsWith('Traceback'))).toHaveLength(1);
  });

  test('has no secret, whether Leeward or only Airflow knows of it', async () => {
    const run = await leeward.run('secrets');
    expect(await leeward.log(run, 'leak_in_the_log')).toEqual(
      expect.arrayContaining(['Printed ***', 'INFO - Logged ***']),
    );
    expect(run.tasks.leak_in_an_error?.error).toContain('It threw PermissionError: Refused ***.');
    expect(await leeward.log(run, 'leak_in_an_error')).toContain('PermissionError: Refused ***.');
    expect(run.tasks.leak_in_an_xcom?.error).toContain('The value holds the secret AIRFLOW_CONN_SHOP');
    for (const secret of [PASSWORD, TOKEN]) expect(filesHolding(leeward.home, secret)).toEqual([]);
  });
});

describe('a deferred task', () => {
  test('ends as its trigger says', async () => {
    expect(valuesOf(await leeward.run('deferrals'))).toEqual({
      twice: 2,
      ended_by_trigger: 'early',
      broken: expect.stringContaining('ConnectionError: The queue is gone.'),
      impatient: expect.stringContaining('TaskDeferralTimeout'),
      timed_out: expect.stringMatching(/TaskDeferralTimeout|AirflowTaskTimeout/),
    });
  });

  test('has on_kill called at a stop, as any other task does', async () => {
    const run = await leeward.start('stopped');
    for (const task of ['sleeping', 'deferred'])
      await expect.poll(() => leeward.log(run, task).catch(() => []), PATIENTLY).toContain('Waiting.');
    await leeward.runtime.cancel(run, TESTER, {});
    await leeward.ended(run);
    await expect
      .poll(async () => (await leeward.runtime.log({ ...run, instance: 'sleeping', tryNumber: 1 }, { limit: 1 })).ended)
      .toBe(true);
    expect(leeward.takeResults()).toEqual({ operator: 'killed', trigger: 'killed' });
  });
});

describe('the XComs of other runs', () => {
  test('are out of reach of a task that has no part in them', async () => {
    const others = [await leeward.run('history', { logicalDate: '2020-01-01' })];
    others.push(await leeward.run('snoop', { logicalDate: '2026-02-01' }));
    leeward.takeResults();
    for (const { dagId, runId } of others) {
      const run = await leeward.run('snoop', { logicalDate: '2026-01-01', params: { dag_id: dagId, run_id: runId } });
      expect(valuesOf(run)).toEqual({
        produce: '2026-01-01',
        pull: expect.stringContaining(`This task has no part in a run "${runId}" of DAG "${dagId}".`),
        forge: expect.stringContaining('A task may change only its own XComs'),
      });
    }
  });

  test('need a grant if they are earlier runs of the DAG, as a change to a variable does', async () => {
    const twice = async (dagId: string) => {
      const first = await leeward.run(dagId, { logicalDate: '2010-01-01' });
      const second = await leeward.run(dagId, { logicalDate: '2010-01-02', params: { run_id: first.runId } });
      return [valuesOf(first), valuesOf(second)];
    };
    const refusal = expect.stringContaining('DAG "undeclared" may not read the XComs of its earlier runs');
    const change = expect.stringContaining('DAG "undeclared" may not change the variable "shared"');
    expect(await twice('undeclared')).toMatchObject([
      { search: refusal, by_id: '2010-01-01', change, change_own: '1' },
      { search: refusal, by_id: refusal },
    ]);
    expect((await twice('allowed'))[1]).toEqual({
      ...{ produce: '2010-01-02', search: ['2010-01-01', '2010-01-02'], by_id: '2010-01-01' },
      ...{ change: undefined, change_own: '1' },
    });
  });

  test("are read from the DAG's own earlier runs, if its code asks for them", async () => {
    await leeward.run('history', { logicalDate: '2010-01-01' });
    expect(leeward.takeResults()).toEqual({
      history: { values: '2010-01-01', previous: null, success: 'None', conf: [{}, 'north'] },
    });
    await leeward.run('history', { logicalDate: '2010-01-02', params: { region: 'south' } });
    expect(leeward.takeResults()).toEqual({
      history: {
        values: ['2010-01-01', '2010-01-02'],
        previous: ['success', '2010-01-01 00:00:00+00:00', true],
        success: '2010-01-01 00:00:00+00:00',
        conf: [{ region: 'south' }, 'south'],
      },
    });
  });

  test('pass both ways between a run and one that it triggers', async () => {
    await leeward.runtime.resume('child', TESTER, {});
    const run = await leeward.run('parent', { logicalDate: '2026-01-01' });
    expect(valuesOf(run).read_child).toEqual(['operator_triggered', '2026-01-01']);
  });

  test("reach a run that an asset starts, with the event's extra and the asset's state", async () => {
    await leeward.runtime.resume('reader', TESTER, {});
    await leeward.run('writer');
    const latest = async () => (await leeward.runtime.runs({ dagId: 'reader', limit: 1 })).items[0];
    await expect.poll(latest, PATIENTLY).toBeDefined();
    const run = await leeward.ended({ dagId: 'reader', runId: (await latest())?.runId ?? '' });
    expect(valuesOf(run).read).toEqual({
      event: ['s3://shop/orders', { rows: 7 }, 'writer'],
      path: 'part-0',
      extras: [{ rows: 7 }],
      watermark: 41,
    });
  });
});

test("Leeward's variables reach a file's top level, a task's forks and another interpreter", async () => {
  await leeward.runtime.setVariable('region', { value: 'eu' }, TESTER);
  expect(valuesOf(await leeward.run('processes', { params: { shop: 'north' } }))).toEqual({
    at_top_level: 'eu',
    in_forks: ['eu', 'eu', 'eu', 'eu'],
    in_another_interpreter: ['eu', { shop: 'north' }],
    in_a_coroutine: 'eu',
    conf: { shop: 'north' },
  });
});

test('a file is read for each task unless reading it only computes', async () => {
  const distinct = async (dagId: string) => new Set(Object.values(valuesOf(await leeward.run(dagId)))).size;
  // Each task returns what its reading of the file made. A file's first step always reads it itself.
  expect(await distinct('read_once')).toBeLessThanOrEqual(2);
  for (const dagId of ['reads_the_clock', 'draws_a_token']) expect(await distinct(dagId)).toBe(4);
});

test("a step works out a trigger's and an external sensor's values", async () => {
  await leeward.runtime.resume('receives', TESTER, {});
  const run = await leeward.run('computes', { logicalDate: '2026-01-10' });
  expect(valuesOf(run)).toMatchObject({
    read_back: ['2026-01-03', { plan: { shops: ['north', 'süd'] }, day: '2026-01-11' }],
    'several.values': expect.stringContaining('execution_date_fn gave 2 dates'),
  });
});

test("large integers in a trigger's conf arrive intact, or the task says why they cannot", async () => {
  await leeward.runtime.resume('takes_integers', TESTER, {});
  const big = '9223372036854775809';
  expect(valuesOf(await leeward.run('sends_integers'))['typed.values']).toContain(
    `"count" in its conf has the integer ${big}, which is too large for a Param that has a schema.`,
  );
  expect(leeward.takeResults().taken).toBe(
    `[[('ids', [${big}, {'low': -${big}}]), ('plain', ${big}), ('text', '${big}')], ${big}, ['count', 'ids', 'plain', 'text']]`,
  );
});

test('conf has what the run was given, even if that is the default', async () => {
  await leeward.runtime.resume('takes_a_mode', TESTER, {});
  await leeward.run('sends_a_default');
  expect(leeward.takeResults().conf).toEqual({ mode: 'full' });
  await leeward.run('takes_a_mode', { params: { shop: 'north', other: 1 } });
  expect(leeward.takeResults().conf).toEqual({ shop: 'north', other: 1 });
});

test('a DAG in a zip file runs, with the modules beside it', async () => {
  expect(valuesOf(await leeward.run('zipped'))).toEqual({ first: 'north', second: 'north', third: 'north' });
});

test("a DAG's file hides no module of the same name, and a task works beside the folder", async () => {
  expect(valuesOf(await leeward.run('named_like_a_module'))).toEqual({
    send: 'EmailMessage',
    look: [['dags'], true, false],
    miss: expect.stringContaining("'include/rates.csv'. Only the DAGs' folder is deployed"),
  });
});

test('a branch in a mapped group chooses for its own item', async () => {
  expect((await leeward.outcomeOf('branches_in_a_map', { logicalDate: '2026-01-01' })).tasks).toMatchObject({
    'each.even[0]': 'success',
    'each.odd[0]': 'skipped',
    'each.even[1]': 'skipped',
    'each.odd[1]': 'success',
  });
});

test("every message of the task runner's is answered, or refused with what to do instead", async () => {
  const script = `
import typing
from leeward_airflow import step
step.preload()
from airflow.sdk.execution_time.comms import ToSupervisor
from leeward_airflow.runner.supervisor import UNSUPPORTED, Supervisor
known = Supervisor({"run": {"dagId": "", "runId": ""}, "mapIndex": -1, "valueBytes": 0}, "").answers.keys() | UNSUPPORTED
print(sorted(kind.__name__ for kind in known ^ set(typing.get_args(typing.get_args(ToSupervisor)[0]))))`;
  const options = { cwd: join(ROOT, 'python'), env: { AIRFLOW_HOME: leeward.home }, encoding: 'utf8' } as const;
  expect(execFileSync(await airflowPython(), ['-B', '-c', script], options).trim()).toBe('[]');
});
