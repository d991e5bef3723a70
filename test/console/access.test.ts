import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { RunId } from '../../lib/client';
import { MINUTE } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { World } from '../../lib/testing/world';
import { SETUP } from '../api/company';
import { workshop } from '../support/dags';
import { eventually, expectAccessible, launchBrowser, openPage } from './browser';
import { pathOf } from './dev-server';
import { serveWithSignIn } from './signed-in-server';

let browser: Browser;
let server: Awaited<ReturnType<typeof serveWithSignIn>>;
const runs = new Map<string, { live: RunId; ended: RunId }>();

/** The role User may change `shop`, and only read `ledger`. Each has a live run, an ended one and a backfill. */
beforeAll(async () => {
  const { dag } = workshop();
  const dags = Object.entries({ shop: undefined, ledger: { read: ['User'] } }).map(([id, access]) => {
    const one = dag(id, { access, schedule: '0 6 * * *', startPaused: false });
    one.approval('named', { approvers: ['treasury'] });
    return one;
  });
  const { manifest, bindings } = compileDags(dags);
  const world = new World(Date.now() - 2 * MINUTE, { schedules: false }, () => ({}));
  const { runtime } = world;
  await runtime.register('Data', manifest, bindings);
  for (const dagId of ['shop', 'ledger']) {
    const [live, ended] = [await runtime.trigger(dagId, {}, SETUP), await runtime.trigger(dagId, {}, SETUP)];
    await runtime.cancel({ dagId, runId: ended.runId }, SETUP);
    await runtime.backfill(dagId, { from: '2020-01-01', to: '2020-01-01' }, SETUP);
    runs.set(dagId, { live, ended });
  }
  await world.runUntil(world.clock.now() + MINUTE);
  [browser, server] = await Promise.all([launchBrowser(), serveWithSignIn(runtime)]);
});
afterAll(() => Promise.all([browser?.close(), server?.close()]));

const runPath = (dagId: string, which: 'live' | 'ended') => pathOf(runs.get(dagId)?.[which] ?? { dagId, runId: '' });

async function actionsAt(page: Page, path: string): Promise<string[]> {
  await page.goto(server.origin + path, { waitUntil: 'networkidle' });
  const names = await page.evaluate<string[]>(
    `[...document.querySelectorAll('main button')].map((button) => button.ariaLabel ?? button.innerText.trim())`,
  );
  return names.filter((name) => name !== 'Close');
}

test('someone who is not a named approver is told who is, and offered no answer', async () => {
  const page = await server.signIn(await openPage(browser), 'uma', `${runPath('shop', 'live')}?task=named`);
  const panel = page.getByRole('region', { name: 'named' });
  await eventually(() => panel.innerText()).toMatch(/May answer\s+treasury\s+You are signed in as uma, who cannot/);
  expect(await page.getByRole('button', { name: /Approve|Reject/ }).count()).toBe(0);
  await expectAccessible(page);
});

test('a named approver is offered the answer', async () => {
  const page = await server.signIn(await openPage(browser), 'fay', `${runPath('shop', 'live')}?task=named`);
  await page.getByRole('button', { name: 'Approve' }).waitFor();
  expect(await page.getByRole('main').innerText()).not.toContain('cannot answer');
});

test('every action that is offered on a DAG which the role may change is absent from one that it may only read', async () => {
  const page = await server.signIn(await openPage(browser), 'fay', '/');
  await page.getByRole('heading', { name: 'Needs attention' }).waitFor();
  const views: [(dagId: string) => string, string[]][] = [
    [(id) => `/dags?search=${id}`, ['Bulk actions', 'shop is active', 'Trigger shop']],
    [
      (id) => `/dags/${id}?view=backfills`,
      ['shop is active', 'Backfill', 'Trigger', 'Pause backfill', 'Cancel backfill'],
    ],
    [(id) => `${runPath(id, 'live')}?view=tasks&task=named`, ['Cancel run', 'Mark', 'Clear', 'Approve', 'Reject']],
    [(id) => `${runPath(id, 'ended')}?view=tasks`, ['Mark run', 'Clear run', 'Trigger again']],
  ];
  for (const [path, actions] of views) {
    expect(await actionsAt(page, path('shop'))).toEqual(actions);
    expect(await actionsAt(page, path('ledger'))).toEqual([]);
    expect(await page.getByRole('main').innerText()).toContain('ledger');
  }
});

test('a User may look at pools, and is offered no change to them', async () => {
  const page = await server.signIn(await openPage(browser), 'uma', '/pools');
  await page.getByRole('heading', { name: 'Pools' }).waitFor();
  expect(await actionsAt(page, '/pools')).toEqual([]);
});
