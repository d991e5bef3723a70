import { expect, onTestFinished, test } from 'vitest';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';
import { eventually, expectSound, launchBrowser, openPage } from './browser';
import { pathOf } from './dev-server';
import { serve } from './world-server';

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
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await openPage(browser);
  const textOf = (name: string) => eventually(() => page.getByRole('region', { name, exact: true }).innerText());
  const visit = (path: string) => page.evaluate(`history.pushState(null, '', ${JSON.stringify(path)})`);
  await page.goto(own.address());
  await textOf('Stale').toMatch(/demo.*1 task/s);
  await visit('/dags/demo');
  await page.getByRole('link', { name: /^load: Stale/ }).waitFor();
  await page.getByRole('link', { name: /^extract: Success/ }).waitFor();
  await visit(pathOf(run.id));
  await eventually(() => page.getByRole('main').innerText()).toMatch(
    /Stale.*1 task used a result that has since been redone.*extract\s+Success.*load\s+Stale/s,
  );
  await page.getByRole('button', { name: 'Refresh stale' }).click();
  await textOf('Preview').toMatch(/It reruns 1 run.*demo.*load/s);
  await expectSound(page);
  await page.getByRole('button', { name: 'Refresh', exact: true }).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await subject.advance();
  expect(await run.finish()).toMatchObject({ stale: [], order: ['extract', 'load', 'extract', 'load'] });
});
