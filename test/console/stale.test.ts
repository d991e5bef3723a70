import { Duration } from 'aws-cdk-lib';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { commandsOf, pipeline } from '../partitions/pipeline';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';
import { eventually, expectSound, launchBrowser, openPage, SCREENS } from './browser';
import { pathOf } from './dev-server';
import { serve } from './world-server';

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

test('a stale result is no plain success in the grid, the graph or the run, and one confirmed refresh ends that', async () => {
  const dag = newDag();
  dag.task('load', { after: dag.task('extract') });
  const subject = engineTest(dag);
  const run = await subject.start();
  await run.finish();
  await run.clear(['extract'], { downstream: false });
  await run.finish();
  const own = await serve(subject.runtime);
  onTestFinished(own.close);
  const page = await openPage(browser);
  const textOf = (name: string) => eventually(() => page.getByRole('region', { name, exact: true }).innerText());
  const visit = (path: string) => page.evaluate(`history.pushState(null, '', ${JSON.stringify(path)})`);
  await page.goto(own.address());
  await textOf('Stale').toMatch(/demo.*1 task/s);
  await page.getByText('Stale results need you, and so does the platform').waitFor();
  await visit('/dags/demo');
  await page.getByRole('link', { name: /^load: Stale/ }).waitFor();
  await page.getByRole('link', { name: /^extract: Success/ }).waitFor();
  await visit(pathOf(run.id));
  await eventually(() => page.getByRole('main').innerText()).toMatch(
    /Stale.*1 task used a result that has since been redone.*extract\s+Success.*load\s+Stale/s,
  );
  await page.getByRole('button', { name: 'Refresh stale' }).click();
  await textOf('Preview').toMatch(/1 run, in this order.*demo.*load/s);
  await expectSound(page);
  await page.getByRole('button', { name: 'Refresh', exact: true }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await subject.advance();
  expect(await run.finish()).toMatchObject({ stale: [], order: ['extract', 'load', 'extract', 'load'] });
});

test('a range is backfilled from the calendar by keyboard, and cleared across DAGs from the grid', async () => {
  const dates = { timezone: 'America/New_York', startDate: '2029-11-02' };
  const subject = pipeline(
    { hourly: { ...dates, schedule: '0 */12 * * *' }, daily: dates },
    { now: '2029-11-06', schedules: false },
  );
  await subject.advance();
  const own = await serve(subject.runtime);
  onTestFinished(own.close);
  const page = await openPage(browser, SCREENS[1][1]);
  const preview = () => eventually(() => page.getByRole('region', { name: 'Preview' }).innerText());
  async function confirm(name: string): Promise<void> {
    await expectSound(page);
    await page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await subject.advance(Duration.minutes(20));
  }
  await page.goto(own.address('/lineage?asset=days'));
  await page.getByRole('button', { name: '2029-11-05: Missing' }).focus();
  for (const key of ['ArrowLeft', 'Enter', 'ArrowLeft', 'Space']) await page.keyboard.press(key);
  await page.getByText('Picked 2029-11-03 to 2029-11-04').waitFor();
  await expectSound(page);
  await page.getByRole('button', { name: 'Backfill' }).click();
  await preview().toMatch(/^6 runs, in this order(\s+hourly.*){4}(\s+daily.*){2}$/);
  await confirm('Start');
  expect(commandsOf(subject, 'by_day')).toEqual(['2029-11-03 2', '2029-11-04 2']);

  await page.goto(own.address('/dags/hourly'));
  await page.getByRole('button', { name: 'Clear a range' }).click();
  await page.getByLabel('From', { exact: true }).fill('2029-11-04');
  await page.getByLabel('And what used the results in other DAGs').check();
  await preview().toMatch(/^3 runs, in this order/);
  await confirm('Clear');
  expect(commandsOf(subject, 'by_day').slice(2)).toEqual(['2029-11-04 2']);
});
