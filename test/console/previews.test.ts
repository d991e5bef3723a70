import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { changing, ORDERS } from '../api/changing';
import { eventually, expectSound, launchBrowser, openPage } from './browser';
import { pathOf } from './dev-server';
import { serve } from './world-server';

// In each of these, something changes while a dialog is open.

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

async function start() {
  const installation = await changing({ now: Date.now() - 3_600_000 });
  const server = await serve(installation.world.runtime);
  onTestFinished(server.close);
  const page = await openPage(browser);
  const dialog = page.getByRole('dialog');
  return {
    ...installation,
    page,
    dialog,
    go: (path: string) => page.goto(server.address(path)),
    shows: (text: string | RegExp) => eventually(() => dialog.innerText()).toMatch(text),
    /** Waits until the button can act. */
    confirm: (name: string) => dialog.getByRole('button', { name, exact: true, disabled: false }).click(),
    closed: () => dialog.waitFor({ state: 'detached' }),
  };
}

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();

test('a clear and an answer act only on what their dialogs show', async () => {
  const { client, settle, deployLater, page, dialog, go, shows, confirm, closed } = await start();
  await client.setVariable('question', { value: 'Pay 99999?' });
  const [run, asking] = [await client.trigger('etl'), await client.trigger('pay')];
  await settle(0.5);
  await go(`${pathOf(run)}?task=extract`);
  await press(page, 'Clear');
  await shows('1 task changes');
  await settle(5);
  await deployLater();
  await confirm('Clear');
  await shows(/2 tasks change.*nothing was done/s);
  expect((await client.run(run)).state).toBe('success');

  await page.reload();
  await press(page, 'Clear');
  await dialog.getByLabel(/latest version/).check();
  await shows(/7 tasks change\s+legacy is removed.*drop_old_table is new.*vacuum is new/s);
  await expectSound(page);
  await confirm('Clear');
  await closed();
  await page.getByRole('link', { name: 'older' }).click();
  await eventually(() => page.getByRole('region', { name: 'older' }).innerText()).toMatch(
    /removed this task.*Command/s,
  );

  await go(`${pathOf(asking)}?task=ask&try=1`);
  await press(page, 'Approve');
  await shows('Pay 99999?');
  await client.setVariable('question', { value: 'Pay 5555555?' });
  await client.clear(asking, { tasks: ['ask'] });
  await settle();
  await page.getByText('Try 2').waitFor();
  await shows('Pay 99999?');
  await confirm('Approve');
  await shows(/Pay 5555555\?.*asked again/s);
  expect((await client.attempts(asking, 'ask')).items[0]?.state).toBe('deferred');
  await confirm('Approve');
  await closed();
});

test('a backfill keeps parameters, prices a whole run once, and starts only the runs that it shows', async () => {
  const { client, settle, deployLater, page, dialog, go, shows, confirm, closed } = await start();
  const day = { from: '2020-03-01', to: '2020-03-01' };
  await client.backfill('sales', { ...day, params: { target: 'staging' } });
  await settle(5);
  async function open(date: string): Promise<void> {
    await go('/dags/sales');
    await press(page, 'Backfill');
    for (const end of ['From', 'To']) await dialog.getByLabel(end, { exact: true }).fill(date);
  }
  const cost = async () => /About \$[\d.]+/.exec(await dialog.innerText())?.[0];

  await open(day.from);
  await dialog.getByLabel('Dates').selectOption('all');
  await shows(/keep their own parameters\..*About \$/s);
  const ofOneRun = await cost();
  await confirm('Start 1 run');
  await closed();
  await settle(5);
  const [rerun] = (await client.runs({ dagId: 'sales' })).items;
  expect(rerun && (await client.run(rerun))).toMatchObject({
    params: { target: 'staging' },
    instances: [{ tries: 2 }, { tries: 2 }],
  });

  await client.backfill('sales', { from: '2020-03-02', to: '2020-03-02', tasks: ['small'] });
  await settle(5);
  await open('2020-04-01');
  await eventually(cost).toBe(ofOneRun);
  await deployLater();
  await confirm('Start 1 run');
  await shows(/8 runs for 8 dates.*nothing was done.*Start 8 runs/s);
  expect((await client.backfills()).items).toEqual([]);
  await dialog.getByLabel('From', { exact: true }).fill('2019-01-01');
  await shows(/About 3,6\d\d runs/);
});

test('bulk actions show catch-up and backfills, refuse a wider selection, and can be undone later', async () => {
  const { client, settle, page, go, shows, confirm, closed } = await start();
  const paused = async () => (await client.dags({ state: 'paused' })).items.map(({ id }) => id);
  async function choose(name: string): Promise<void> {
    await press(page, 'Bulk actions');
    await page.getByRole('menuitem', { name, exact: true }).click();
  }
  await client.backfill('sales', { from: '2020-03-01', to: '2020-03-09', concurrency: 2 });
  await settle(0.5);
  await go('/dags');
  await choose('Cancel unfinished runs');
  await confirm('Cancel 2 runs and 1 backfill');
  await shows('Cancelled 2 runs and 1 backfill');
  await confirm('Done');

  await choose('Resume');
  await shows('Catch-up starts 31 runs in 1 DAG.');
  await client.pause('etl');
  await confirm('Resume 2 DAGs');
  await shows(/nothing was done.*Resume 3 DAGs/s);
  expect(await paused()).toEqual(['etl', 'history', 'paused_reader']);
  await confirm('Close');

  // The pause is carried out, and its reply is lost.
  await choose('Pause');
  await shows('Pause 4 DAGs');
  await page.route('**/bulk/pause', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await confirm('Pause 4 DAGs');
  await shows('No answer came');
  await confirm('Pause 4 DAGs');
  await shows('Paused 4 DAGs');

  await go('/dags/pay');
  await press(page, 'Undo the bulk pause');
  await confirm('Resume 4 DAGs');
  await shows('Resumed 4 DAGs');
  await confirm('Done');
  await closed();
  expect(await paused()).toEqual(['etl', 'history', 'paused_reader']);
});

test('variables, connections, pools and asset updates say what they replace, fail or start', async () => {
  const { client, settle, page, dialog, go, shows, confirm, closed } = await start();
  await client.setVariable('region', { value: 'eu' });
  await go('/variables');
  await press(page, 'Edit region');
  await dialog.getByLabel('Value', { exact: true }).fill('mine');
  await client.setVariable('region', { value: 'newer' });
  await confirm('Save');
  await shows(/ada set it on.*newer/s);
  await expectSound(page);
  expect((await client.variable('region')).value).toBe('newer');
  await confirm('Replace it');
  await closed();
  expect((await client.variable('region')).value).toBe('mine');

  await client.setConnection('db', { value: 'postgres://old' });
  await go('/connections');
  await press(page, 'New connection');
  await dialog.getByLabel('Name').fill('db');
  await dialog.getByLabel('Value', { exact: true }).fill('mysql://new');
  await confirm('Save');
  await shows('already exists');
  expect((await client.connection('db')).type).toBe('postgres');
  await confirm('Replace it');
  await closed();
  expect((await client.connection('db')).type).toBe('mysql');

  await go('/pools?pool=db');
  await press(page, 'Resize');
  await dialog.getByLabel('Slots').fill('2');
  await shows('No waiting task fails');
  await dialog.getByRole('button', { name: 'Save', disabled: false }).waitFor();
  await client.trigger('heavy');
  await settle();
  await confirm('Save');
  await shows(/1 waiting task fails\s+heavy · second/);
  await expectSound(page);
  await confirm('Cancel');
  await press(page, 'Delete');
  await shows('1 waiting task fails');

  await go(`/lineage?asset=${ORDERS}`);
  await press(page, 'Report an update');
  await shows(/It starts 1 DAG\s+reader starts a run\.\s+paused_reader does not start\. .*was paused/);
  await expectSound(page);
  await dialog.getByLabel('Data from').fill('2020-01-15');
  await shows(/both a start/);
  await dialog.getByLabel('Data until').fill('2020-01-15T06:00+01:00');
  await confirm('Report an update');
  await closed();
  expect((await client.asset(ORDERS)).latest[0]).toMatchObject({
    intervalStart: '2020-01-15T00:00:00.000Z',
    intervalEnd: '2020-01-15T05:00:00.000Z',
  });
});
