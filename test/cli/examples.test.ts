import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { beforeAll, expect, test } from 'vitest';
import { build, ROOT, scratch } from '../local/support';
import { start } from './project';

beforeAll(() => build('cli', 'library'));

async function run(home: string, ...args: string[]) {
  const { status, stdout, stderr } = await start(ROOT, ['run', ...args, '--json'], { LEEWARD_HOME: home }).done;
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout).tasks;
}

test('cat_views loads the totals of what it pulled, and a rerun doubles nothing', async () => {
  const home = scratch();
  await run(home, 'cat_views', '--date', '2025-05-05');
  const { pull, load } = await run(home, 'cat_views', '--date', '2025-05-05', '--param', 'minSeconds=30');
  const counted = pull.output.views.filter(({ seconds }: { seconds: number }) => seconds >= 30);
  const sql = "SELECT count(*) AS rows, sum(views) AS views FROM totals WHERE day = '2025-05-05'";
  expect(new Sqlite(join(home, 'cat-views.db')).prepare(sql).all()).toEqual([
    { ...load.output, views: counted.length },
  ]);
});

test('orders_review takes the branch that its first query picks, and binds the result in its second', async () => {
  const home = scratch();
  const over = await run(home, 'orders_review', '--date', '2025-05-05');
  expect(over).toMatchObject({ largest_orders: { output: { count: 5 } }, all_clear: { state: 'skipped' } });
  const { spent } = over.top_customer.output.first;
  const within = await run(home, 'orders_review', '--date', '2025-05-05', '--param', `limit=${spent}`);
  expect(within).toMatchObject({ largest_orders: { state: 'skipped' }, all_clear: { state: 'success' } });
});

test('visits_load loads what visits_daily rolled up from visits_hourly, and only once', async () => {
  const home = scratch();
  await run(home, 'visits_hourly', '--date', '2025-05-05T23:00');
  const { hours, visits } = (await run(home, 'visits_daily', '--date', '2025-05-05')).roll_up.output;
  expect([hours, visits >= 10]).toEqual([1, true]);
  const loaded = async (date: string) => (await run(home, 'visits_load', '--date', date)).load.output;
  expect(await loaded('2025-05-06')).toEqual({ through: '2025-05-06', days: 1, visits });
  expect(await loaded('2025-05-07')).toEqual({ through: '2025-05-07', days: 0, visits: 0 });
});

test.each(['cat-views', 'orders-review', 'shop-visits'])(
  'the image of %s installs the versions that these tests run',
  (example) => {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    const dockerfile = readFileSync(join(ROOT, 'examples', example, 'image/Dockerfile'), 'utf8');
    const installed = [...dockerfile.matchAll(/ (\S+)@([\d.]+)/g)].map(([, name, version]) => [name, version]);
    expect(installed).not.toEqual([]);
    expect({ ...dependencies, ...devDependencies }).toMatchObject(Object.fromEntries(installed));
  },
);
