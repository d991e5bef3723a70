import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { createClient, signedFetch } from '../../lib/client';
import type { Directory } from '../../lib/runtime/access/directory';
import type { Runtime } from '../../lib/runtime/runtime-types';
import type { DeadLetter } from '../../lib/runtime/views/health';
import { type Installation, install } from '../api/installation';
import { listen } from '../api/listen';
import { build, scratch } from '../local/support';
import { chain, takes, warmAccount, warmDag } from '../warm/account';
import { AWS_CONFIG, gateway, REGION } from './gateway';
import { atEndOfFile, start } from './project';

// No AWS account takes part. The built command calls the real API through a stand-in on loopback.

const atEnd = atEndOfFile();
const folder = scratch({ config: AWS_CONFIG }, atEnd);
const users = {
  list: vi.fn<Directory['list']>(async ({ after }) => ({
    items: [{ name: `${after ?? 'ada'}@example.invalid`, roles: ['Op'], state: 'active' }],
    next: after ? undefined : 'bob',
  })),
  invite: vi.fn<Directory['invite']>(),
  setRoles: vi.fn<Directory['setRoles']>(),
  remove: vi.fn<Directory['remove']>(),
};
const letters = new Map<string, DeadLetter>(
  ['a', 'b', 'c'].map((id) => [id, { id, sentAt: '2030-01-01T00:00:00.000Z', kind: 'timer', about: `run ${id}` }]),
);
let installation: Installation;
let origin: string;

/** Its queue gives up one dead letter at a time. */
function withDeadLetters(runtime: Runtime): Runtime {
  async function take({ ids }: { ids?: readonly string[] }) {
    const items = [...letters.values()].filter(({ id }) => ids?.includes(id) ?? true).slice(0, 1);
    for (const { id } of items) letters.delete(id);
    return { items, more: letters.size > 0 };
  }
  return {
    ...runtime,
    within: (isVisible) => withDeadLetters(runtime.within(isVisible)),
    deadLetters: async () => ({ items: [...letters.values()], more: false }),
    redriveDeadLetters: take,
    discardDeadLetters: take,
  };
}

beforeAll(async () => {
  build('cli');
  installation = await install();
  const server = await listen();
  atEnd(server.close);
  origin = server.origin;
  const signIn = { kind: 'oidc', issuer: origin, clientId: 'console', groupsClaim: 'groups' } as const;
  server.handle(gateway(installation.appWith({ signIn, users, runtime: withDeadLetters(installation.runtime) })));
});

function as(profile: string, ...args: string[]) {
  const env = { AWS_ENDPOINT_URL: origin, AWS_CONFIG_FILE: join(folder, 'config'), AWS_REGION: undefined };
  return start(folder, [...args, '--profile', profile], env).done;
}

test('signatures hold for bodies, queries and ids with awkward characters, and the ARN is audited', async () => {
  const triggered = await as('admin', 'dags', 'trigger', '--tag', 'daily + more', '--note', 'é', '--json');
  expect(triggered).toMatchObject({ status: 0, stderr: '' });
  const [{ runId }] = JSON.parse(triggered.stdout).items;
  await installation.settle(60_000);
  expect((await as('admin', 'tasks', 'attempts', 'etl', runId, 'load[2]')).stdout).toMatch(/\n1 +success/);
  expect((await as('admin', 'dags', 'list', 'e*', '--tag', 'daily + more')).stdout).toMatch(/\netl +active/);
  expect((await installation.client.audit()).items).toMatchObject([
    { by: 'arn:aws:iam::111111111111:user/admin', action: 'trigger', note: 'é' },
  ]);
});

test('why says what warm would save a run that mostly waited for containers', async () => {
  const { dag } = warmDag(false);
  chain(dag, 4);
  const { trigger, observer } = await warmAccount([dag], () => takes(7));
  const { runId } = await trigger();
  const server = await listen();
  atEnd(server.close);
  const signIn = { kind: 'oidc', issuer: server.origin, clientId: 'console', groupsClaim: 'groups' } as const;
  server.handle(gateway(installation.appWith({ signIn, users, runtime: observer })));
  const env = { AWS_ENDPOINT_URL: server.origin, AWS_CONFIG_FILE: join(folder, 'config'), AWS_REGION: undefined };
  const { stdout, stderr } = await start(folder, ['why', 'warm', runId, '--profile', 'viewer'], env).done;
  expect(stdout, stderr).toMatch(
    /only waiting for 4 containers to start\. Setting warm: true .* would save up to 9\d seconds\./,
  );
});

test('the client signs by itself, and any name reaches the API as it was given', async () => {
  const credentials = { accessKeyId: 'admin', secretAccessKey: 'secret-of-admin', sessionToken: 'made-up' };
  const client = createClient({ origin, iamRole: 'Admin', fetch: signedFetch({ region: REGION, credentials }) });
  const names = ["o'neil+é@example.invalid", 'a%41~42?c#d/e\\f(*)!@example.invalid'];
  for (const name of names) await client.removeUser(name);
  expect(users.remove.mock.calls.flat()).toEqual(names);
  users.remove.mockClear();
});

test('it acts in the highest role that IAM allows, and in no other', async () => {
  expect((await as('viewer', 'status')).stdout).toContain('user/viewer (Viewer)');
  expect(await as('viewer', 'dags', 'pause', 'etl')).toMatchObject({ status: 2 });
  expect((await installation.client.dag('etl')).paused).toBe(false);
});

test.each([
  ['nobody', [], 'none of the roles'],
  ['viewer', ['--role', 'Admin'], 'IAM refused'],
  ['admin', ['--installation', 'other'], 'There is no installation "other" in eu-west-1'],
  ['admin', ['--app', 'app.ts'], 'Give one or the other'],
  ['absent', ['--region', 'eu-west-1'], 'The AWS profile "absent" gives no AWS credentials'],
])('the profile %s with %j is refused', async (profile, args, advice) => {
  expect(await as(profile, 'dags', 'list', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(advice),
  });
});

test('users are listed across pages, invited, changed and removed', async () => {
  expect((await as('admin', 'users', 'list')).stdout).toMatch(/ada@.*\nbob@/);
  await as('admin', 'users', 'invite', 'eve@example.invalid', 'User', 'Viewer');
  await as('admin', 'users', 'set-roles', 'eve@example.invalid', 'Op');
  await as('admin', 'users', 'remove', 'eve@example.invalid');
  expect([users.invite, users.setRoles, users.remove].map(({ mock }) => mock.calls)).toEqual([
    [['eve@example.invalid', ['User', 'Viewer']]],
    [['eve@example.invalid', ['Op']]],
    [['eve@example.invalid']],
  ]);
});

test('dead letters are listed, discarded and redriven to the last', async () => {
  expect((await as('admin', 'dead-letters', 'list')).stdout).toMatch(/\nb .* timer +run b\n/);
  const partly = await as('admin', 'dead-letters', 'discard', 'b', 'z');
  expect(partly).toMatchObject({ status: 1, stderr: expect.stringContaining('Nothing was done to z') });
  expect(await as('admin', 'dead-letters', 'redrive', '--all')).toMatchObject({ stdout: 'Redrove 2 messages.\n' });
  expect(letters.size).toBe(0);
});
