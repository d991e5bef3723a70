import { Duration } from 'aws-cdk-lib';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { totalCostOf } from '../../console/src/cost/prices';
import { readAll } from '../../lib/client';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { START } from '../simulation/cloud';
import { takes, warmAccount, warmDag } from './account';

const DOLLARS_AN_HOUR = 0.25 * 0.04048 + 0.5 * 0.004445;

test("a run's estimate covers each container's whole life, with its last idle time, even if it ran no step", async () => {
  const { dag } = warmDag({ idleTimeout: Duration.minutes(5) });
  const list = dag.task('list', { command: ['true'], output: z.array(z.number()) });
  // More containers are started for the items, and the first has run them all before those are up.
  const after = dag.map('each', list.output, (item) => ({ command: [item] }));
  dag.task('last', { command: ['true'], after: dag.wait('long', { for: Duration.hours(1), after }) });
  const { trigger, wait, observer, tasks, atRest } = await warmAccount([dag], () => ({
    ...takes(7),
    output: [1, 2, 3, 4],
  }));
  const run = await trigger(2 * MINUTE);
  const listed = () => readAll((after) => observer.warmContainers(run, { after, limit: 1 }));
  expect((await listed()).map(({ endedAt }) => endedAt)).toEqual(tasks().map(() => undefined));

  await wait(2 * HOUR);
  const used = new Set(atRest().flatMap(({ execution }) => execution?.handle ?? []));
  expect(used.size).toBeLessThan(tasks().length);
  const billedMs = tasks().reduce(
    (sum, task) => sum + Math.max(MINUTE, (task.executionStoppedAt ?? 0) - task.createdAt),
    0,
  );
  const { items: spans } = await observer.timeline(run, {});
  const estimatedMs = (totalCostOf(spans, await listed()) / DOLLARS_AN_HOUR) * HOUR;
  expect(billedMs).toBeGreaterThan(15 * MINUTE);
  expect(Math.abs(estimatedMs - billedMs)).toBeLessThan(tasks().length * 2 * SECOND);
});

test('a container that was started for a slot which made no run leaves no row behind', async () => {
  const { dag } = warmDag(true, { schedule: '@hourly' });
  dag.task('work', { command: ['true'] });
  const { cloud, ask, tasks } = await warmAccount([dag], () => takes(1));
  await cloud.runUntil(START + 59 * MINUTE + 20 * SECOND);
  await ask((runtime) => runtime.pause('warm', {}, TESTER), 30 * MINUTE);
  expect(tasks().map(({ lastStatus }) => lastStatus)).toEqual(['STOPPED']);
  expect(cloud.table.all().filter(({ pk }) => pk?.S?.startsWith('run/'))).toEqual([]);
});
