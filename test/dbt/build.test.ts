import { cpSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Postgres, startPostgres } from '../../bench/rivals/postgres';
import { removeScratch } from '../../bench/support/places';
import type { DbtResult } from '../../cdk';
import type { RunResult } from '../../lib/runtime/views/runs';
import { TESTER } from '../../lib/testing/test-run';
import { DBT_OFFLINE, dbtPrograms } from '../support/dbt';
import { LocalApp, serveApp } from '../support/local-app';
import { ROOT, run } from '../support/tools';

let postgres: Postgres;
let leeward: LocalApp;
let folder: string;

const environmentOf = (SHOP_SCHEMA: string) => ({
  ...DBT_OFFLINE,
  SHOP_SCHEMA,
  SHOP_PORT: String(postgres.port),
  DBT_ENV_SECRET_PASSWORD: 'made-up-password',
});

beforeAll(async () => {
  postgres = await startPostgres({ fsync: 'off' });
  await postgres.query(`create table orders (id int, customer_id int, amount int);
    insert into orders values (1, 1, 10), (2, 1, 5), (3, 2, 7), (4, 2, null)`);
  const home = mkdtempSync(join(tmpdir(), 'leeward-dbt-'));
  folder = join(home, 'shop');
  cpSync(join(ROOT, 'test/data/dbt'), folder, { recursive: true });
  const settings = { folder, python: (await dbtPrograms()).python, environment: environmentOf('ours') };
  const variables = { DBT_TEST_APP: JSON.stringify(settings) };
  leeward = new LocalApp(await serveApp(join(__dirname, 'app.ts'), home, variables), home);
});
afterAll(async () => {
  await leeward?.close();
  await postgres?.stop();
  removeScratch();
});

const emptyWarehouse = () =>
  postgres.query(`drop schema if exists ours, ours_log, theirs, theirs_log cascade;
    drop table if exists hooks_ours, hooks_theirs`);

/** The task that runs each node, by the node's name. */
const TASKS: Record<string, string> = {
  customers: 'customers',
  history: 'history',
  stg_orders: 'stg_orders',
  revenue: 'revenue',
  ranking: 'ranking',
  report: 'report',
  visits: 'visits',
  revenue_adds_up: 'revenue.unit_test',
  source_unique_raw_orders_id: 'source.raw.orders.test',
  not_null_stg_orders_id: 'stg_orders.test',
  not_null_stg_orders_amount: 'stg_orders.test',
  paid_is_positive: 'paid.test',
  known_customers: 'test.known_customers',
};

const nameOf = (id: string): string => id.split('.')[id.startsWith('unit_test.') ? 3 : 2] ?? '';

async function dbtBuild(vars: object): Promise<Record<string, string>> {
  const flags = ['--project-dir', folder, '--profiles-dir', folder, '--vars', JSON.stringify(vars)];
  const output = await run((await dbtPrograms()).dbt, ['build', ...flags], environmentOf('theirs')).catch(String);
  expect(output).toContain('Done. PASS=');
  const results: { unique_id: string; status: string }[] = JSON.parse(
    readFileSync(join(folder, 'target/run_results.json'), 'utf8'),
  ).results;
  const nodes = results.filter(({ unique_id }) => !unique_id.startsWith('operation.'));
  return Object.fromEntries(
    nodes.map(({ unique_id, status }) => [nameOf(unique_id), /^(error|fail)$/.test(status) ? 'failed' : status]),
  );
}

function statusesOf({ tasks }: RunResult): Record<string, string | undefined> {
  const statusOf = (node: string, task: string) => {
    const { state, output } = tasks[`shop.${task}`] ?? {};
    if (state === 'success') return (output as DbtResult[]).find(({ id }) => nameOf(id) === node)?.status;
    return state === 'upstream_failed' ? 'skipped' : state;
  };
  return Object.fromEntries(Object.entries(TASKS).map(([node, task]) => [node, statusOf(node, task)]));
}

/** Every table and view with its rows, but for a snapshot's times, and what the hooks wrote. */
async function contentsOf(schema: string): Promise<Record<string, string>> {
  const names = await postgres.query(
    `select table_schema || '.' || table_name from information_schema.tables where table_schema like '${schema}%'`,
  );
  const row = `to_jsonb(t) - '{dbt_scd_id,dbt_updated_at,dbt_valid_from}'::text[]`;
  const contents: Record<string, string> = {};
  for (const name of [...names.split('\n'), `hooks_${schema}`])
    contents[name.replace(schema, '')] = await postgres.query(`select ${row} from ${name} t order by 1`);
  return contents;
}

describe('node for node, a run equals dbt build', () => {
  test.each([
    ['with no failure', '', {}],
    [
      'when a model and a test with two parents fail',
      'shared',
      {
        'shop.visits': /visits: Database Error[\s\S]*division by zero[\s\S]*models\/marts\/daily\/visits\.sql/,
        'shop.test.known_customers': /known_customers: Got 4 results, configured to fail if != 0/,
      },
    ],
    ["when an ephemeral model's test fails", 'ephemeral', { 'shop.paid.test': /Got 3 results/ }],
    ['when a unit test fails', 'unit', { 'shop.revenue.unit_test': /actual differs from expected/ }],
  ])('%s', async (_, fault, causes) => {
    await emptyWarehouse();
    const vars = { fault, note: 'Zoë 😀 "a": {b}' };
    const [ours, theirs] = await Promise.all([leeward.run('all', { params: vars }), dbtBuild(vars)]);
    const failed = Object.entries(ours.tasks).filter(([, { state }]) => state === 'failed');
    expect(Object.fromEntries(failed.map(([id, { error }]) => [id, error]))).toEqual(
      Object.fromEntries(Object.entries(causes).map(([id, cause]) => [id, expect.stringMatching(cause)])),
    );
    expect(statusesOf(ours)).toEqual(theirs);
    expect(await contentsOf('ours')).toEqual(await contentsOf('theirs'));
    expect(ours.state).toBe(fault ? 'failed' : 'success');
  });
});

test('a model has its own log, is cleared alone, and takes fullRefresh from the run', async () => {
  await emptyWarehouse();
  const count = () => postgres.query('select count(*) from ours_log.visits');
  const first = await leeward.run('one');
  expect(Object.keys(first.tasks).sort()).toEqual(['shop.run-start', 'shop.visits']);
  expect((await leeward.log(first, 'shop.visits')).join('\n')).toContain('1 of 1 OK created sql incremental model');
  // With `eachTask`, the model's task ran the hooks, and no other did.
  expect(await postgres.query('select said from hooks_ours')).toBe('start\nend own_log');

  await leeward.runtime.clear(first, { tasks: ['shop.visits'] }, TESTER);
  expect((await leeward.ended(first)).tasks).toMatchObject({
    'shop.run-start': { tries: 1 },
    'shop.visits': { tries: 2, output: expect.arrayContaining([expect.objectContaining({ rowsAffected: 1 })]) },
  });
  expect(await count()).toBe('2');
  await leeward.run('one', { params: { full: true } });
  expect(await count()).toBe('1');
});

test('a cancel has dbt cancel its query', async () => {
  const sleeping = () => postgres.query("select count(*) from pg_stat_activity where wait_event = 'PgSleep'");
  const started = await leeward.start('one', { params: { sleep: 500 } });
  await expect.poll(sleeping, { interval: 300 }).toBe('1');
  await leeward.runtime.cancel(started, TESTER, {});
  await expect.poll(sleeping, { interval: 300 }).toBe('0');
  expect((await leeward.ended(started)).tasks['shop.visits']?.state).not.toBe('success');
  const log = async () => (await leeward.log(started, 'shop.visits')).join('\n');
  await expect.poll(log).toContain('CANCEL query model.shop.visits');
});

test('an on-run-end hook that reads the results is not told that there were none', async () => {
  const { state, tasks } = await leeward.run('once', { params: { fault: 'results' } });
  expect([state, tasks['shop.visits']?.state]).toEqual(['failed', 'success']);
  expect(tasks['shop.run-end']?.error).toContain("reads `results`, which only each task has. Set hooks: 'eachTask'");
});

test('a node of which dbt gives no result is no success', async () => {
  // dbt compiles an ephemeral model, and reports nothing.
  const script = `import os, sys
sys.path.insert(0, sys.argv[1])
os.chdir(sys.argv[2])
from leeward_dbt import step
options = {"packProfiles": True}
step.preload_step(options)
[project] = step._parsed.values()
step.nodes({**options, "digest": project.digest}, ["model.shop.paid"])`;
  const args = ['-B', '-c', script, join(ROOT, 'python'), folder];
  await expect(run((await dbtPrograms()).python, args, environmentOf('ours'))).rejects.toThrow(
    'dbt gave no result for model.shop.paid.',
  );
});

test("vars that change dbt's graph stop the run before anything is built", async () => {
  await emptyWarehouse();
  const { tasks } = await leeward.run('all', { params: { fault: 'graph' } });
  expect(tasks['shop.run-start']?.error).toContain('not the one that the tasks were made from, at model.shop.optional');
  expect(Object.values(tasks).filter(({ tries }) => tries > 0)).toHaveLength(1);
  expect(await postgres.query("select count(*) from pg_namespace where nspname like 'ours%'")).toBe('0');
});
