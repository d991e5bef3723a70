import { glueJob } from 'leeward';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { install } from '../api/installation';
import { startTroubles, type Troubles } from '../api/troubles';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';
import { eventually, expectSound, launchBrowser, openPage, SCREENS } from './browser';
import { pathOf } from './dev-server';
import { serve } from './world-server';

let browser: Browser;
let troubles: Troubles;
let server: Awaited<ReturnType<typeof serve>>;

beforeAll(async () => {
  [browser, troubles] = await Promise.all([launchBrowser(), startTroubles()]);
  server = await serve(troubles.runtime);
});
afterAll(() => Promise.all([browser?.close(), server?.close()]));

async function open(path: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await openPage(browser, options);
  await page.clock.install({ time: troubles.world.clock.now() });
  await page.goto(server.address(path));
  return page;
}

/** Moves within the console, which is much cheaper than loading it again. */
const visit = (page: Page, path: string) => page.evaluate(`history.pushState(null, '', ${JSON.stringify(path)})`);
const runPath = (dagId: string, query = '') => `${pathOf(troubles.runOf(dagId))}${query}`;
const textOf = (page: Page, name: string) =>
  eventually(() => page.getByRole('region', { name, exact: true }).innerText());
const mainOf = (page: Page) => eventually(() => page.getByRole('main').innerText());

test('no all-clear outlasts a server that hangs by ten seconds, and one that is gone does not take the console', async () => {
  const { runtime, world } = await install();
  await runtime.tick();
  const quiet = await serve(runtime);
  onTestFinished(quiet.close);
  const page = await openPage(browser);
  await page.clock.install({ time: world.clock.now() });
  await page.goto(quiet.address());
  await mainOf(page).toMatch(/Nothing needs you.*Healthy/s);

  await page.clock.pauseAt(await page.evaluate<number>('Date.now() + 2000'));
  await page.route('**/api/**', () => {});
  // React renders between the steps, and sets the timers that the next step runs.
  for (let second = 0; second < 10; second++) await page.clock.runFor(1000);
  await mainOf(page).toMatch(/Not up to date.*The server is not answering.*Not known/s);
  expect(await page.getByRole('main').innerText()).not.toMatch(/Nothing needs you|Healthy|Dead letters\s*None/);

  await page.clock.resume();
  await page.route('**/*', (route) => route.abort());
  await page.getByRole('button', { name: 'account and display' }).click();
  await page.getByRole('link', { name: 'Pools' }).click();
  await mainOf(page).toContain('the server does not answer');
  await Promise.all([
    page.waitForEvent('requestfailed', (request) => request.method() === 'HEAD'),
    page.getByRole('button', { name: 'Try again' }).click(),
  ]);
  expect(await page.getByRole('link', { name: 'Pools' }).isVisible()).toBe(true);

  await page.unrouteAll({ behavior: 'ignoreErrors' });
  await page.getByRole('button', { name: 'Try again' }).click();
  await mainOf(page).toContain('No pools');
});

test('the home page shows each failure with its own error, and leaves out a cancel', async () => {
  const page = await open('/', SCREENS[1][1]);
  await textOf(page, 'Failed').toMatch(/could not connect to db\.internal\s+2 runs in 2 DAGs/);
  const text = await page.getByRole('region', { name: 'Failed' }).innerText();
  for (const words of [
    "KeyError: '<b>vat</b>'",
    'The disk is full',
    'Its teardown "down" failed',
    'gappy Jan 5, 00:00 GMT+1',
  ])
    expect(text).toContain(words);
  expect(text).not.toContain('tidy');
  await textOf(page, 'Running now').toMatch(/closing[^\n]*\s+Cancelling/);
  await expectSound(page);
});

test("a run's page says what is true of it and of its tasks now", async () => {
  const page = await open(runPath('wide', '?view=tasks&task=later'));
  await textOf(page, 'later').toContain('It waits for "slow" (150 of 150 items remain)');
  expect(await page.getByText('No items').count()).toBe(0);
  await visit(page, runPath('wide', '?view=tasks&task=last'));
  await textOf(page, 'last').toContain('It waits for "slow"');
  await visit(page, runPath('listless', '?view=tasks&task=each'));
  await textOf(page, 'each').toMatch(/It has failed.*files/s);

  await visit(page, runPath('marked', '?view=tasks&task=second[0]'));
  await textOf(page, 'second[0]').toMatch(/Success.*marked as a success.*Before that.*exited with code 4/s);
  expect(await page.locator('.callout.tone-danger').count()).toBe(0);
  await visit(page, runPath('broken', '?view=tasks&task=third'));
  await textOf(page, 'third').toMatch(/It is upstream_failed.*Before that/s);
  expect(await page.locator('.callout.tone-success').count()).toBe(0);

  for (const [dagId, state] of Object.entries({ closing: 'Cancelling', tidy: 'Cancelled' })) {
    await visit(page, runPath(dagId, '?view=audit'));
    await eventually(() => page.getByRole('status', { name: 'Run state' }).innerText()).toBe(state);
  }
  await mainOf(page).toMatch(/cancel.*trigger\b/is);

  await visit(page, runPath('rerun', '?view=timeline'));
  const totals = () =>
    eventually(() =>
      page
        .getByRole('table', { name: 'Timeline' })
        .getByRole('cell', { name: /^\d+s$/ })
        .allInnerTexts(),
    );
  await totals().toEqual(['20s']);
  await mainOf(page).toMatch(/Duration\s+20s/);
  await page.getByRole('link', { name: 'Every try' }).click();
  await totals().toEqual(['20s', '20s', '40s']);
});

test("lists leave nothing out, and a date is shown in its DAG's zone", async () => {
  const page = await open('/dags?state=running');
  await page.getByRole('link', { name: 'filling', exact: true }).click();
  await eventually(() => page.locator('.day').last().innerText()).toBe('Nov 8');
  await visit(page, '/backfills');
  await mainOf(page).toContain('Jan 5, 00:00 GMT+1');
  await visit(page, '/pools?pool=db');
  await textOf(page, 'Holders').toMatch(/^Holders\s+110/);
  await page.getByRole('button', { name: 'Show 15 more' }).click();
  expect(await page.getByRole('region', { name: 'Waiting' }).getByRole('link').count()).toBe(40);
  await visit(page, '/audit?action=pause');
  await mainOf(page).toMatch(/^(?=.*The vendor is down)(?=.*Ticket 12)/s);
});

test("a job that failed shows its service's reason, its input and a link to it", async () => {
  const dag = newDag();
  dag.job('etl', glueJob('orders'));
  const subject = engineTest(dag).stub('etl', { fails: 'No <b>such</b> table' });
  const run = await subject.start();
  await run.finish();
  const own = await serve(subject.runtime);
  onTestFinished(own.close);
  const page = await openPage(browser);
  await page.goto(own.address(`${pathOf(run.id)}?task=etl`));
  await mainOf(page).toMatch(/Its job failed\. No <b>such<\/b> table.*"job": "orders"/s);
  expect(await page.getByRole('link', { name: 'job-1' }).getAttribute('href')).toBe('https://jobs.invalid/job-1');
});
