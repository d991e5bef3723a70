// Small versions of the cases in ceilings.ts, and the limit on Lambda in a new account.
import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { file, TaskFunction } from 'leeward';
import { expect, test, vi } from 'vitest';
import { DEFAULT_SCHEDULERS } from '../../cdk/installation/functions/scheduler';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { workshop } from '../support/dags';
import { calmAccount } from './account';
import { START } from './cloud';
import { RATES, type RushOptions, rush } from './rush';
import { ThrottledTable } from './throttled-table';

const DAGS = 300;

/** So few launches are mostly start-up, so this gives the rate of the later ones, once the queue has its pace. */
async function laterRate(options: RushOptions) {
  const result = await rush(DAGS, options);
  expect(result).toMatchObject({ faults: [], succeeded: DAGS });
  const times = result.cloud.fargate.containers.slice(DAGS / 2, DAGS).map(({ task }) => task.createdAt);
  return { ...result, rate: ((times.length - 1) * SECOND) / (Math.max(...times) - Math.min(...times)) };
}

test("tasks with outputs outrun CloudWatch's rate of reads, and every output is still found", async () => {
  const { cloud, attempts } = await laterRate({ hasOutput: true });
  expect(cloud.fargate.logs.reads.refused).toBeGreaterThan(0);
  expect(attempts).toBe(DAGS);
});

test('tasks with files are paced to what ECR Public allows, so few of their pulls are refused', async () => {
  const { cloud, rate } = await laterRate({ hasFile: true });
  expect(rate).toBeGreaterThanOrEqual(0.9 * RATES['ECR Public']);
  expect(rate).toBeLessThanOrEqual(RATES['ECR Public']);
  expect(cloud.fargate.publicPulls.refused).toBeLessThan(DAGS / 20);
});

test('a refused pull starts a launch queue, although ECS has refused nothing', async () => {
  const dag = workshop().dag('demo');
  dag.task('work', { command: ['work', file('text')] });
  const { cloud, ask } = await calmAccount([dag], 6);
  vi.spyOn(cloud.fargate.publicPulls, 'spend').mockImplementationOnce(() => {
    throw new Error('Rate exceeded');
  });
  const written = vi.spyOn(cloud.table, 'PutItem');
  const run = await ask((runtime) => runtime.trigger('demo', {}, TESTER), 10 * MINUTE);
  const { items } = await cloud.observer().attempts(run, 'work', {});
  expect(items.map(({ cause }) => cause).sort()).toEqual(['exited', 'failed_to_start']);
  expect(written.mock.calls.some(([{ Item }]) => Item.pk?.S === 'pool/launches/onDemand')).toBe(true);
  expect(cloud.fargate.refusals).toBe(0);
});

test('tasks that share a pool keep within it, and all get a slot at their first try', async () => {
  const poolSlots = 120;
  const { cloud, attempts } = await laterRate({ poolSlots });
  const tasks = cloud.fargate.containers.map(({ task }) => task);
  const aliveAt = (at: number) => tasks.filter((task) => task.createdAt <= at && at < Number(task.executionStoppedAt));
  expect(Math.max(...tasks.map(({ createdAt }) => aliveAt(createdAt).length))).toBe(poolSlots);
  expect(attempts).toBe(DAGS);
});

test('one key of the table takes 25 writes of 40 KB in a second, and other keys are not held up', () => {
  const table = new ThrottledTable({ now: () => START, lag: (update) => update(), cutShort: () => false });
  const put = (key: string) => table.PutItem({ Item: { pk: { S: key }, sk: { S: 'x'.repeat(40_000) } } });
  for (let n = 0; n < 25; n++) put('hot');
  expect(() => put('hot')).toThrow('Rate exceeded');
  expect(() => put('cold')).not.toThrow();
});

test('of ten Lambda executions, a busy installation leaves one for the console, and a deploy gets it', async () => {
  const { stack, orchestrator, dag } = workshop();
  const step = new TaskFunction(stack, 'Step', { orchestrator, lambda: Lambda.fromFunctionName(stack, 'Own', 'step') });
  const calls = dag('calls', { schedule: '9 0 1 1 *' });
  for (let n = 0; n < 60; n++) calls.invoke(`call${n}`, { function: step, input: [] });
  const others = Array.from({ length: DAGS }, (_, n) => dag(`d${n}`, { schedule: '10 0 1 1 *' }));
  for (const other of others) other.task('work');
  const settings = { maxActiveFunctions: 2 };
  const { cloud, deploy } = await calmAccount([calls, ...others], 1000, undefined, { settings });
  const { clock, lambda } = cloud;

  await cloud.runUntil(Date.parse('2030-01-01T00:10:05Z'));
  expect(lambda.mostInUse).toBeGreaterThanOrEqual(DEFAULT_SCHEDULERS.concurrency + 2 * settings.maxActiveFunctions);
  await cloud.runUntil(Date.parse('2030-01-01T00:11:00Z'));
  expect(lambda.mostInUse).toBeLessThan(10);

  // CloudFormation invokes the registrar asynchronously, and Lambda drops that event after two minutes.
  let deployed: Promise<unknown> | undefined;
  lambda.whenFree(clock.now() + 2 * MINUTE, () => {
    deployed = cloud
      .request(deploy)
      .then(() => 'deployed')
      .finally(() => lambda.release());
  });
  await cloud.runUntil(clock.now() + MINUTE);
  expect([await deployed, lambda.throttles, cloud.surprises]).toEqual(['deployed', 0, []]);
});
