import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import type { Page } from 'playwright-core';
import { createApp } from '../../lib/api/app';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { listen } from '../api/listen';
import { ROOT } from './dev-server';
import { AUDIENCE, CLIENT_ID, startProvider } from './oidc-server';

/** The API and the built console, behind a real OpenID provider. */
export async function serveWithSignIn(runtime: Runtime) {
  const { origin, handle, close } = await listen();
  const provider = await startProvider(origin);
  const app = createApp({
    runtime,
    consoleDirectory: join(ROOT, 'dist/console'),
    signIn: { kind: 'oidc', issuer: provider.issuer, clientId: CLIENT_ID, audience: AUDIENCE, groupsClaim: 'groups' },
  });
  handle(getRequestListener(app.fetch));
  return {
    origin,
    provider,
    close: () => Promise.all([close(), provider.close()]),
    async signIn(page: Page, user: string, path: string): Promise<Page> {
      await page.goto(origin + path, { waitUntil: 'commit' });
      await page.getByLabel('User').fill(user);
      await page.getByRole('button', { name: 'Continue' }).click();
      return page;
    },
  };
}
