import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Dag, DbtProject, type DbtProjectProps } from 'leeward';
import { DagTest } from 'leeward/testing';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Registration } from '../../cdk/registration/registration';
import { Shop } from '../../examples/shop/shop';
import type { PackedFile } from '../../lib/spec/python';
import { workshop } from '../support/dags';
import { DBT_OFFLINE, dbtPrograms } from '../support/dbt';
import { ROOT } from '../support/tools';

const { python } = await dbtPrograms();
const scratch = mkdtempSync(join(tmpdir(), 'leeward-dbt-'));
afterAll(() => rmSync(scratch, { recursive: true }));

/** The test project, with this added to its files. */
function copyWith(added: Record<string, string> = {}): string {
  const folder = mkdtempSync(join(scratch, 'shop-'));
  cpSync(join(ROOT, 'test/data/dbt'), folder, { recursive: true });
  for (const [name, text] of Object.entries(added)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    appendFileSync(join(folder, name), text);
  }
  return folder;
}

function define(folder: string, props: Partial<DbtProjectProps> = {}) {
  const { stack, orchestrator, container } = workshop();
  const dag = new Dag(stack, 'daily', { orchestrator, defaults: { container } });
  const environment = { ...DBT_OFFLINE, SHOP_PORT: '9', SHOP_SCHEMA: dag.run.ds, DBT_ENV_SECRET_PASSWORD: 'made-up' };
  const after = dag.task('load', { command: ['load'] });
  const vars = { note: dag.run.ds };
  return { dag, shop: new DbtProject(dag, 'shop', { folder, python, environment, vars, after, ...props }) };
}

describe('a selection', () => {
  const folder = copyWith({
    'key.json': '{}',
    'models/key.pem': 'key',
    'packages.yml': 'packages:\n  - local: ../common\n',
  });
  mkdirSync(join(scratch, 'common/models'), { recursive: true });
  writeFileSync(join(scratch, 'common/dbt_project.yml'), 'name: common');
  writeFileSync(join(scratch, 'common/profiles.yml'), 'common: {}');
  writeFileSync(join(scratch, 'common/models/día.sql'), 'select 1');
  mkdirSync(join(folder, 'dbt_packages'));
  symlinkSync(join(scratch, 'common'), join(folder, 'dbt_packages/common'));

  const { dag, shop } = define(folder, {
    select: '+revenue visits package:common',
    exclude: 'known_customers',
    retries: 1,
  });
  dag.task('publish', { command: ['publish', shop.model('visits').output], after: shop.tested('stg_orders') });

  test("has dbt's nodes in sections by folder, with their assets", () => {
    const tasks = dag._compile((value) => value).spec.tasks.filter(({ id }) => id.startsWith('shop.'));
    const rows = tasks.map(({ id, sections, reads, writes }) => [id, [sections?.at(-1), reads, writes].join(' | ')]);
    expect(Object.fromEntries(rows)).toEqual({
      'shop.run-start': 'shop |  | ',
      'shop.source.raw.orders.test': 'shop.models |  | ',
      'shop.stg_orders': 'shop.models.staging | raw.orders | ',
      'shop.stg_orders.test': 'shop.models.staging |  | shop.stg_orders',
      'shop.paid.test': 'shop.models.staging |  | ',
      'shop.revenue.unit_test': 'shop.models.marts |  | ',
      'shop.revenue': 'shop.models.marts | shop.stg_orders | shop.revenue',
      'shop.visits': 'shop.models.marts.daily |  | s3://lake/visits',
      [shop.model('common.día').id]: 'shop.common.models |  | common.d%C3%ADa',
      'shop.run-end': 'shop |  | ',
    });
    expect(() => shop.model('paid')).toThrow(/it builds no "paid". Choose from: .*revenue/);
  });

  test('runs in a DagTest, where a test that keeps failing stops only what follows it', async () => {
    const tested = new DagTest(dag).stub('shop.stg_orders.test', { throws: 'Got 1 result' });
    const run = await tested.run({ logicalDate: '2029-05-06' });
    expect(run.tasks['shop.stg_orders.test']).toMatchObject({ state: 'failed', tries: 2 });
    expect(run.states).toMatchObject({
      'shop.revenue': 'upstream_failed',
      publish: 'upstream_failed',
      'shop.visits': 'success',
      'shop.run-end': 'success',
    });
    expect(run.launches.at(-1)?.input).toMatchObject({ project: { vars: { note: '2029-05-06' } } });
  });

  test('runs nothing, not even its hooks, if what it comes after fails', async () => {
    expect((await new DagTest(dag).stub('load', { exitCode: 1 }).run()).order).toEqual(['load']);
  });

  test('travels with only the files that dbt reads', () => {
    const added = vi.spyOn(Registration.prototype, 'addFolder');
    dag._compile((value) => value);
    const files: PackedFile[] = JSON.parse(
      String(gunzipSync(Buffer.from(added.mock.lastCall?.[0].text ?? '', 'base64'))),
    );
    added.mockRestore();
    const packed = files.map(({ path }) => path);
    expect(packed.filter((path) => !/\.(sql|csv)$/.test(path))).toEqual([
      'dbt_packages/common/dbt_project.yml',
      'dbt_project.yml',
      'models/schema.yml',
      'packages.yml',
    ]);
    expect(packed).toEqual(
      expect.arrayContaining(['dbt_packages/common/models/día.sql', 'models/marts/daily/optional.sql']),
    );
  });
});

test.each<[string, Record<string, string>, Partial<DbtProjectProps>, RegExp]>([
  [
    'a broken ref',
    { 'models/bad.sql': "{{ ref('gone') }}" },
    {},
    /DbtProject "shop": dbt could not[\s\S]*bad\.sql.*'gone'/,
  ],
  [
    'a hook that names the results',
    { 'dbt_project.yml': 'on-run-end: "select {{ results | length }}"' },
    {},
    /reads `results`.*Set hooks: 'eachTask'/,
  ],
  ['an empty selection', {}, { select: 'tag:none', hooks: 'eachTask' }, /it selects nothing that runs/],
  [
    'a password in a profile that would travel',
    { 'profiles.yml': "    other:\n      password: \"{{ env_var('A', 'made-up') }}\"\n" },
    { packProfiles: true },
    /holds a secret at shop\.outputs\.other\.password, and/,
  ],
  ['a selector beside a selection', {}, { selector: 'daily', select: 'revenue' }, /dbt would ignore select/],
  ['a folder with no project', {}, { folder: scratch }, /there is no dbt_project\.yml/],
])('%s is refused', (_, added, props, message) => {
  expect(() => define(copyWith(added), props)).toThrow(message);
});

test.each(['1.8.9', '1.13.0', '2.0.1'])('dbt-core %s is refused, at synthesis and in a task', (release) => {
  const PYTHONPATH = mkdtempSync(join(scratch, 'site-'));
  mkdirSync(join(PYTHONPATH, `dbt_core-${release}.dist-info`));
  writeFileSync(join(PYTHONPATH, `dbt_core-${release}.dist-info/METADATA`), `Name: dbt-core\nVersion: ${release}\n`);
  const other = join(PYTHONPATH, 'python');
  writeFileSync(other, `#!/bin/sh\nPYTHONPATH="$PYTHONPATH:${PYTHONPATH}" exec ${python} "$@"`, { mode: 0o755 });
  const message = `has dbt-core ${release}. Install a release from 1.9 to 1.12`;
  expect(() => define(copyWith(), { python: other })).toThrow(message);
  const preload = ['-B', '-c', 'from leeward_dbt.sharing import preload; preload()'];
  expect(String(spawnSync(other, preload, { cwd: join(ROOT, 'python') }).stderr)).toContain(message);
});

test('the example announces its revenue once that has passed its tests', async () => {
  vi.stubEnv('PATH', `${dirname(python)}${delimiter}${process.env.PATH}`);
  const { stack, orchestrator } = workshop();
  const { order } = await new DagTest(new Shop(stack, 'Shop', { orchestrator }).dag).run();
  const tasks = ['run-start', 'raw_orders', 'orders', 'orders.test', 'revenue', 'revenue.test'];
  expect(order).toEqual([...tasks.map((id) => `dbt.${id}`), 'announce']);
});
