import { expect, test } from 'vitest';
import * as z from 'zod';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { START } from '../simulation/cloud';
import { chain, gapsOf, START_MS, takes, warmAccount, warmDag } from './account';

// All times are on the simulated clock, with the latencies that bench/cost/prices.ts assumes and ten Lambda executions.

test('a chain runs in one container, which goes as soon as the run has no more use for it', async () => {
  const { dag } = warmDag();
  chain(dag, 50);
  const { trigger, secondsOf, atRest, tasks, observer } = await warmAccount([dag], () => takes(1));
  const run = await trigger();
  const gaps = gapsOf(atRest());
  expect(gaps[24]).toBeLessThanOrEqual(140);
  expect(gaps.at(-1)).toBeLessThanOrEqual(500);
  expect(await secondsOf(run)).toBeLessThanOrEqual(90);
  const { endedAt = '' } = await observer.run(run);
  expect(tasks()).toHaveLength(1);
  expect((tasks()[0]?.executionStoppedAt ?? Infinity) - Date.parse(endedAt)).toBeLessThan(SECOND);
});

test('a scheduled run finds its container ready, and none is started between slots', async () => {
  const { dag } = warmDag(true, { schedule: '@hourly' });
  chain(dag, 50);
  const { cloud, atRest, tasks, observer } = await warmAccount([dag], () => takes(1));
  await cloud.runUntil(START + 55 * MINUTE);
  expect(tasks()).toEqual([]);
  await cloud.runUntil(START + 90 * MINUTE);
  const run = (await observer.runs({ dagId: 'warm' })).items[0];
  expect(Date.parse(run?.endedAt ?? '') - Date.parse(run?.logicalDate ?? '')).toBeLessThanOrEqual(60 * SECOND);
  expect(atRest()).toHaveLength(50);
  expect(tasks()).toHaveLength(1);
});

test('no container is started for the slot of a paused DAG', async () => {
  const { dag } = warmDag(true, { schedule: '@hourly' });
  chain(dag, 1);
  const { ask, tasks } = await warmAccount([dag], () => takes(1));
  await ask((runtime) => runtime.pause('warm', {}, TESTER), 3 * HOUR);
  expect(tasks()).toEqual([]);
});

test('with one step for each container, the next is started while a step runs', async () => {
  const { dag } = warmDag({ stepsPerContainer: 1 });
  chain(dag, 10);
  const { trigger, atRest, cloud, tasks } = await warmAccount([dag], () => takes(60));
  // The first run has no past to go by.
  for (const run of [await trigger(), await trigger()]) expect(gapsOf(atRest(run)).at(-1)).toBeLessThan(2 * SECOND);
  expect(new Set(cloud.fargate.containers.map(({ task }) => task)).size).toBe(20);
  expect(tasks()).toHaveLength(20);
});

test('a fan-out on another image after a long step is started ahead, by the run before', async () => {
  const { dag, other } = warmDag();
  const list = dag.task('list', { command: ['true'], output: z.array(z.number()) });
  dag.map('each', list.output, (item) => ({ container: other, command: [item] }));
  const { trigger, atRest, tasks } = await warmAccount([dag], ({ attempt }) =>
    attempt.instance === 'list' ? { ...takes(600), output: [1, 2, 3, 4, 5] } : takes(20),
  );
  const waitOf = (attempts: ReturnType<typeof atRest>) =>
    (attempts.at(-1)?.execution?.startedAt ?? Infinity) - (attempts[0]?.exit?.at ?? 0);
  expect(waitOf(atRest(await trigger()))).toBeGreaterThan(START_MS);
  const before = tasks().length;
  expect(waitOf(atRest(await trigger()))).toBeLessThan(SECOND);
  expect(tasks().length - before).toBe(6);
});

test('empty items on 50 containers run at 200 a second', async () => {
  const items = 1_000;
  const { dag } = warmDag({ maxContainers: 50 });
  dag.map('each', [...Array(items).keys()], (item) => ({ command: [item] }));
  const { trigger, atRest } = await warmAccount([dag], () => takes(0.005));
  await trigger();
  const attempts = atRest();
  const seconds = ((attempts.at(-1)?.exit?.at ?? Infinity) - (attempts[0]?.execution?.startedAt ?? 0)) / SECOND;
  expect(attempts.filter(({ ending }) => ending?.outcome === 'success')).toHaveLength(items);
  expect(items / seconds).toBeGreaterThanOrEqual(200);
});

test("one-second items that are started as others end take under two writes each to their run's record", async () => {
  const items = 300;
  const { dag } = warmDag({ maxContainers: 50 });
  dag.map('each', [...Array(items).keys()], (item) => ({ command: [item] }));
  const { trigger, atRest, cloud } = await warmAccount([dag], () => takes(1));
  await trigger();
  expect(atRest()).toHaveLength(items);
  const run = cloud.table.all().find(({ pk }) => pk?.S?.startsWith('runs/'));
  // Its start, its end and the acknowledgement would make three.
  expect(Number(run?.revision?.N) / items).toBeLessThan(2);
});

test.each([
  ['20 one-second items', 20, 1, 3],
  ['50 very short items', 50, 0.2, 2],
  ['items that each outlast a start', 8, 60, 8],
])(
  'with a run to go by, %s get the containers that they are worth, and take hardly longer',
  async (_, items, seconds, worth) => {
    const { dag } = warmDag();
    dag.map('each', [...Array(items).keys()], (item) => ({ command: [item] }));
    const { trigger, secondsOf, tasks } = await warmAccount([dag], () => takes(seconds));
    const [first, second] = [await secondsOf(await trigger()), await secondsOf(await trigger())];
    expect(tasks().length - 8).toBeLessThanOrEqual(worth);
    expect(second - first).toBeLessThan(6);
  },
);

test('no container is started for items that the one which listed them finishes first', async () => {
  const { dag } = warmDag();
  const list = dag.task('list', { command: ['true'], output: z.array(z.number()) });
  dag.map('each', list.output, (item) => ({ command: [item] }));
  const { trigger, atRest, tasks } = await warmAccount([dag], () => ({ ...takes(1), output: [...Array(20).keys()] }));
  await trigger();
  expect([atRest().length, tasks().length]).toEqual([21, 1]);
});

test('a map that is far slower than in the run before gets its containers within seconds', async () => {
  const { dag } = warmDag();
  dag.map('each', [...Array(8).keys()], (item) => ({ command: [item] }));
  let seconds = 0.1;
  const { trigger, secondsOf } = await warmAccount([dag], () => takes(seconds));
  await trigger();
  seconds = 600;
  expect(await secondsOf(await trigger(2 * HOUR))).toBeLessThan(600 + (2 * START_MS) / SECOND + 15);
});
