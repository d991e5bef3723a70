import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Installation, install } from '../api/installation';
import { eventually, expectAccessible, launchBrowser, openPage } from './browser';
import { serveWithSignIn } from './signed-in-server';

let browser: Browser;
let installation: Installation;
let server: Awaited<ReturnType<typeof serveWithSignIn>>;
let provider: typeof server.provider;

beforeAll(async () => {
  [browser, installation] = await Promise.all([launchBrowser(), install()]);
  server = await serveWithSignIn(installation.runtime);
  provider = server.provider;
});
afterAll(() => Promise.all([browser?.close(), server?.close()]));

const signIn = async (user: string, path = '/dags'): Promise<Page> =>
  server.signIn(await openPage(browser), user, path);

test('a link survives sign-in and reload, and what is done is recorded under the name', async () => {
  const path = '/dags/etl?view=graph&task=extract';
  const page = await signIn('uma', path);
  await page.getByRole('region', { name: 'extract' }).waitFor();
  expect(page.url()).toBe(server.origin + path);

  await page.reload();
  await page.getByRole('button', { name: 'Trigger', exact: true }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Trigger' }).click();
  await eventually(() => page.getByRole('main').innerText()).toMatch(/Triggered by\s+uma/);
});

test('a Viewer is offered no action', async () => {
  const page = await signIn('vic');
  const actions = page.getByRole('main').locator('button');
  await page.getByRole('link', { name: 'etl', exact: true }).waitFor();
  expect(await actions.count()).toBe(0);
  await page.getByRole('link', { name: 'etl', exact: true }).click();
  await page.getByRole('heading', { name: 'etl' }).waitFor();
  expect(await actions.count()).toBe(0);

  const { runId } = await installation.runtime.trigger('etl', {}, { name: 'uma', groups: [] });
  await page.goto(`${server.origin}/dags/etl/runs/${runId}?task=extract`, { waitUntil: 'networkidle' });
  await page.getByRole('region', { name: 'extract' }).waitFor();
  expect(await page.getByRole('button', { name: /Clear|Mark|Cancel|Trigger/ }).count()).toBe(0);
  const sections = await page.getByRole('navigation', { name: 'Sections' }).innerText();
  expect(sections).toContain('Pools');
  expect(sections).not.toMatch(/Connections|Variables|Audit/);
});

test('someone with no role sees nothing but the way to get one', async () => {
  const page = await signIn('nobody', '/dags/etl');
  await page.getByRole('heading', { name: 'You have no role here' }).waitFor();
  expect(await page.getByRole('main').innerText()).not.toContain('etl');
  await expectAccessible(page);
});

test('a refusal by the provider is shown, and starts no loop of redirects', async () => {
  const page = await signIn('stranger');
  await eventually(() => page.getByRole('alert').innerText()).toContain('No such user');
});

test('a reply to a sign-in that this tab did not start signs nobody in', async () => {
  const page = await openPage(browser);
  const before = provider.grants.length;
  await page.goto(`${server.origin}/?code=made-up&state=made-up`, { waitUntil: 'commit' });
  await page.getByLabel('User').waitFor();
  expect(provider.grants).toHaveLength(before);
});

test('a token near its end is renewed once, without leaving the page', async () => {
  const page = await signIn('uma');
  await page.getByRole('link', { name: 'etl', exact: true }).waitFor();
  const before = provider.grants.length;
  await page.clock.setSystemTime(Date.now() + 590_000);
  await page.getByRole('link', { name: 'etl', exact: true }).click();
  await page.getByRole('heading', { name: 'etl' }).waitFor();
  expect(provider.grants.slice(before)).toEqual(['refresh_token']);
});

test('signing out revokes the refresh token and ends the session at the provider', async () => {
  const page = await signIn('uma');
  const before = provider.revocations();
  await page.getByRole('button', { name: 'account and display' }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await page.getByRole('button', { name: 'End session' }).waitFor();
  expect(provider.revocations()).toBe(before + 1);
  await page.getByRole('button', { name: 'End session' }).click();
  await page.getByLabel('User').waitFor();
});
