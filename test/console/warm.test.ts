import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished, test } from 'vitest';
import { chain, takes, warmAccount, warmDag } from '../warm/account';
import { eventually, expectSound, launchBrowser, openPage } from './browser';
import { pathOf } from './dev-server';
import { serve } from './world-server';

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

test.each([
  ['counts the container that its steps shared', true, /4 steps in 1 warm container\./],
  ['says what warm would save', false, /warm: true on their Container would save up to/],
])("a chain's timeline %s", async (_what, warm, words) => {
  const { dag } = warmDag(warm);
  chain(dag, 4);
  const { trigger, observer } = await warmAccount([dag], () => takes(7));
  const run = await trigger();
  const own = await serve(observer);
  onTestFinished(own.close);
  const page = await openPage(browser);
  await page.goto(own.address(`${pathOf(run)}?view=timeline`));
  await eventually(() => page.getByRole('main').innerText()).toMatch(words);
  await expectSound(page);
});
