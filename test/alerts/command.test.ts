import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Command } from 'commander';
import { slack } from 'leeward';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { createApp } from '../../lib/api/app';
import { addAlerts } from '../../lib/cli/commands/health/alerts';
import * as connecting from '../../lib/cli/context/connect';
import { createClient } from '../../lib/client';
import type { Delivery } from '../../lib/spec/deploy/alerts';
import { AlertRecorder } from '../../lib/testing/alerts';
import { ORIGIN, TOKEN } from '../api/installation';
import { build } from '../support/build';
import { workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

beforeAll(() => build('lambdas'));
afterEach(() => {
  vi.restoreAllMocks();
  process.exitCode = undefined;
});

/** The command, on the API of an installation with a channel for each owner. Each request takes five of its seconds. */
async function installation(onRequest: (count: number) => void = () => undefined) {
  const { stack, orchestrator, dag } = workshop();
  const orders = dag('orders', { owner: 'data' });
  orders.task('charge', { owner: 'billing' });
  const unowned = dag('unowned');
  unowned.task('load');
  for (const owner of ['data', 'billing'])
    orchestrator.alertTo(slack({ secret: Secret.fromSecretNameV2(stack, owner, owner) }), { owners: [owner] });
  const subject = engineTest(orders, { others: [unowned] });
  await subject.advance();
  const signIn = { kind: 'token', token: TOKEN, user: 'ada' } as const;
  const app = createApp({ runtime: subject.runtime, signIn, consoleDirectory: '' });
  let requests = 0;
  const fetch = async (request: Request) => {
    onRequest(++requests);
    const reply = await app.fetch(request);
    void subject.runtime.settle();
    return reply;
  };
  const client = createClient({ origin: ORIGIN, token: TOKEN, fetch });
  vi.spyOn(connecting, 'connect').mockResolvedValue({ kind: 'deployment', client });
  const began = Date.now();
  vi.spyOn(Date, 'now').mockImplementation(() => began + 5000 * requests);
  return async (...words: string[]) => {
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    const program = new Command();
    addAlerts(program);
    await program.parseAsync(['alerts', ...words], { from: 'user' });
    const printed = write.mock.calls.map(([text]) => text).join('');
    write.mockRestore();
    return printed;
  };
}

test('it says where a test alert was delivered, and then lists that destination', async () => {
  const alerts = await installation();
  expect(await alerts('test', 'orders')).toBe('Delivered to slack Data/data.\n');
  expect(process.exitCode).toBeUndefined();
  expect(await alerts('list')).toMatch(/slack Data\/data\s+2030-01-01/);
  await expect(alerts('test', 'orders', '--task', 'chrage')).rejects.toThrow('has no task "chrage"');
});

test('it waits for a destination that fails long after another has answered', async () => {
  let answer = (_: Delivery): void => undefined;
  const late = new Promise<Delivery>((resolve) => (answer = resolve));
  const alerts = await installation((count) => count === 5 && answer({ delivered: false, reason: 'It timed out.' }));
  vi.spyOn(AlertRecorder.prototype, 'send').mockResolvedValueOnce({ delivered: true }).mockReturnValueOnce(late);
  const lines = (await alerts('test', 'orders', '--task', 'charge')).trim().split('\n').sort();
  expect(lines.join('\n')).toMatch(/^Delivered to slack .*\nNot delivered to slack .* It timed out\.$/);
  expect(process.exitCode).toBe(1);
});

test('it fails if no filter matches', async () => {
  const alerts = await installation();
  expect(await alerts('test', 'unowned')).toMatch(/No Slack channel or webhook answered/);
  expect(process.exitCode).toBe(1);
});
