import { Duration } from 'aws-cdk-lib';
import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { Rate } from '../aws/stand-in/rate';
import { ServiceError } from '../aws/stand-in/service-error';
import { workshop } from '../support/dags';
import { calmAccount } from './account';
import { START } from './cloud';
import { RATES, type RushOptions, rush } from './rush';

function installation(dagCount: number, vcpuQuota: number) {
  const shop = workshop();
  const dags = Array.from({ length: dagCount }, (_, n) => shop.dag(`d${n}`));
  for (const dag of dags) dag.task('work');
  return calmAccount(dags, vcpuQuota);
}

/** Checks too that every task succeeds at its first try, and that ECS is not hammered. */
async function cleanRush(count: number, options: RushOptions) {
  const result = await rush(count, options);
  expect(result).toMatchObject({ faults: [], attempts: count, succeeded: count });
  expect(result.cloud.fargate.refusals / count).toBeLessThanOrEqual(1);
  return result;
}

test("5,000 DAGs due at once in one pool launch at 90% or more of ECS's rate", { timeout: 600_000 }, async () => {
  expect((await cleanRush(5000, { poolSlots: 2000 })).perSecond).toBeGreaterThanOrEqual(0.9 * RATES.ECS);
});

test('against a quota of 6 vCPUs, they keep 90% or more of it in use', { timeout: 600_000 }, async () => {
  expect((await cleanRush(5000, { vcpuQuota: 6 })).quotaInUse).toBeGreaterThanOrEqual(0.9);
});

test('at a quota, tasks wait in order and say why', async () => {
  const { cloud, ask } = await installation(4, 0.25);
  for (const n of [0, 1, 2, 3]) await ask((runtime) => runtime.trigger(`d${n}`, {}, TESTER));
  expect(await cloud.observer().why('d3')).toMatchObject({
    blocker: 'quota',
    message: expect.stringContaining('number of vCPUs'),
  });
  await cloud.runUntil(START + DAY);
  expect(cloud.fargate.containers.map(({ attempt }) => attempt.dagId)).toEqual(['d0', 'd1', 'd2', 'd3']);
});

test.each([
  [
    'a rate limit in disguise still launches the task, once',
    'Error retrieving security group information: Request limit exceeded.',
    'success',
    1,
  ],
  ['a bad subnet fails it at once', "The subnet ID 'subnet-9' does not exist", 'failed', 0],
])('with no retries, %s', async (_promise, message, state, containers) => {
  const { cloud, ask } = await installation(1, 6);
  cloud.fargate.ecs.faults.push({ error: new ServiceError('InvalidParameterException', message) });
  const run = await ask((runtime) => runtime.trigger('d0', {}, TESTER), 5 * MINUTE);
  expect((await cloud.observer().result(run)).tasks.work).toMatchObject({ state, tries: 1 });
  expect(cloud.fargate.containers).toHaveLength(containers);
});

test('with a quota of 0, a task ends at once with the cause and the advice, and is not retried', async () => {
  const dag = workshop().dag('blocked');
  dag.task('work', { retries: 3 });
  const { cloud, ask } = await calmAccount([dag], 0);
  const run = await ask((runtime) => runtime.trigger('blocked', {}, TESTER));
  expect((await cloud.observer().result(run)).state).toBe('failed');
  expect((await cloud.observer().attempts(run, 'work', {})).items).toMatchObject([
    { cause: 'quota', message: expect.stringContaining('raise it in Service Quotas') },
  ]);
});

test('a task larger than the whole quota fails, and holds up nobody who waits behind it', async () => {
  const shop = workshop();
  const dags = ['first', 'second', 'huge', 'last'].map((id) => shop.dag(id));
  for (const dag of dags) dag.task('work', dag.id === 'huge' ? { cpu: 8192, memoryMiB: 16_384 } : {});
  const { cloud, ask, referee } = await calmAccount(dags, 0.25);
  for (const { id } of dags) await ask((runtime) => runtime.trigger(id, {}, TESTER));
  await cloud.runUntil(START + 30 * MINUTE);
  const endings = referee.atRest(cloud).map(({ id, ending }) => [id.dagId, `${ending?.cause}: ${ending?.message}`]);
  expect(Object.fromEntries(endings)).toEqual({
    ...Object.fromEntries(['first', 'second', 'last'].map((id) => [id, 'exited: It exited with code 0.'])),
    huge: expect.stringMatching(/^quota: .*above your limit\. Choose a smaller size/),
  });
  expect(referee.broken).toEqual([]);
});

async function wide(width: number, takes: Duration) {
  const dag = workshop().dag('wide', { maxActiveTasksPerRun: width });
  const items = Array.from({ length: width }, (_, n) => n);
  dag.map('work', items, (n) => ({ command: ['work', n] }));
  return calmAccount([dag], 100_000, () => ({ takes }));
}

test('in a Region that launches 5 tasks a second, the launch queue finds that rate and spends no retry', async () => {
  const { cloud, ask, referee } = await wide(1000, Duration.seconds(30));
  cloud.fargate.ecs.rates.onDemand = new Rate(25, 5);
  await ask((runtime) => runtime.trigger('wide', {}, TESTER), DAY);
  expect(referee.atRest(cloud).map(({ ending }) => ending?.outcome)).toEqual(Array(1000).fill('success'));
  const times = cloud.fargate.containers.map(({ task }) => task.createdAt);
  expect(1000 / ((Math.max(...times) - Math.min(...times)) / 1000)).toBeGreaterThanOrEqual(0.8 * 5);
  expect(cloud.fargate.refusals).toBeLessThanOrEqual(1000);
});

test("1,000 running tasks are cancelled within StopTask's rate, and none is left running or called lost", async () => {
  const { cloud, ask, referee } = await wide(1000, Duration.days(2));
  const run = await ask((runtime) => runtime.trigger('wide', {}, TESTER), 5 * MINUTE);
  expect(cloud.alive).toHaveLength(1000);
  await ask((runtime) => runtime.cancel(run, TESTER), 10 * MINUTE);
  expect(cloud.fargate.ecs.rates.modify.refused).toBeGreaterThan(0);
  expect(cloud.alive).toHaveLength(0);
  await cloud.runUntil(START + DAY);
  expect(referee.atRest(cloud).map(({ exit }) => exit?.cause)).toEqual(Array(1000).fill('stopped'));
  expect([...referee.broken, ...cloud.surprises]).toEqual([]);
});

test("with every event lost, the endings of 2,000 tasks are learnt in 13 minutes, within DescribeTasks' rate", async () => {
  const { cloud, ask, referee } = await wide(2000, Duration.minutes(30));
  cloud.fargate.losesEvents = true;
  await ask((runtime) => runtime.trigger('wide', {}, TESTER), DAY);
  const attempts = referee.atRest(cloud);
  expect(attempts.map(({ ending }) => ending?.outcome)).toEqual(Array(2000).fill('success'));
  const delays = attempts.map(({ ending, exit }) => Number(ending?.at) - Number(exit?.at));
  expect(Math.max(...delays)).toBeLessThan(13 * MINUTE);
  expect(cloud.fargate.ecs.rates.read.refused).toBe(0);
});

test('they are still learnt when other work has used up nearly all of that rate', async () => {
  const { cloud, ask, referee } = await wide(300, Duration.minutes(30));
  cloud.fargate.losesEvents = true;
  cloud.fargate.ecs.rates.read = new Rate(1, 0.2);
  await ask((runtime) => runtime.trigger('wide', {}, TESTER), DAY);
  expect(referee.atRest(cloud).map(({ ending }) => ending?.outcome)).toEqual(Array(300).fill('success'));
  expect(cloud.fargate.ecs.rates.read.refused).toBeGreaterThan(0);
});
