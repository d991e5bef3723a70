import { expect, test } from 'vitest';
import { costOf, formatCost, totalCostOf } from '../../console/src/cost/prices';
import { criticalPath, lanesOf, timeIn } from '../../console/src/timeline/lanes';
import type { AttemptSpan, TaskNode } from '../../lib/client';

const at = (second: number) => new Date(second * 1000).toISOString();

function span(instance: string, from: number, to: number, rest: Partial<AttemptSpan> = {}): AttemptSpan {
  return {
    instance,
    tryNumber: 1,
    state: 'success',
    createdAt: at(from),
    startedAt: at(from),
    endedAt: at(to),
    ...rest,
  };
}

function task(id: string, after: string[] = [], rest: Partial<TaskNode> = {}): TaskNode {
  return { id, type: 'container', after, triggerRule: 'all_success', mapped: false, ...rest };
}

const pathOf = (spans: AttemptSpan[], tasks: TaskNode[]) => [...criticalPath(lanesOf(spans, 0), tasks)].reverse();

test('a lane splits its tries into waiting, provisioning and running, up to now', () => {
  const first = span('load', 0, 50, { state: 'up_for_retry', launchedAt: at(5), startedAt: at(35) });
  const second = span('load', 60, 0, { tryNumber: 2, launchedAt: at(60), startedAt: undefined, endedAt: undefined });
  const times = lanesOf([second, first], 70_000).map((lane) =>
    (['waiting', 'provisioning', 'running'] as const).map((phase) => timeIn(phase, lane) / 1000),
  );
  expect(times).toEqual([[15, 40, 15]]);
});

test('the critical path passes through a branch, and leaves out a later task that nothing waited for', () => {
  const tasks = [
    task('slow'),
    task('quick'),
    task('aside'),
    task('choose', ['slow', 'quick']),
    task('end', ['choose']),
  ];
  const spans = [span('slow', 0, 9), span('quick', 0, 2), span('aside', 0, 11), span('end', 9, 12)];
  expect(pathOf(spans, tasks)).toEqual(['slow', 'end']);
});

test('in a mapped group it keeps to one item', () => {
  const tasks = [
    task('shops', [], { type: 'group', mapped: true }),
    task('shops.a', [], { group: 'shops' }),
    task('shops.b', ['shops.a'], { group: 'shops' }),
    task('end', ['shops']),
  ];
  const spans = [
    span('shops.a[0]', 0, 1),
    span('shops.b[0]', 1, 9),
    span('shops.a[1]', 0, 5),
    span('shops.b[1]', 5, 6),
    span('end', 9, 10),
  ];
  expect(pathOf(spans, tasks)).toEqual(['shops.a[0]', 'shops.b[0]', 'end']);
});

test.each([
  ['an hour of 1 vCPU and 2 GB', { cpu: 1024, memoryMiB: 2048, launchedAt: at(0), endedAt: at(3600) }, '$0.049'],
  ['a second is billed as a minute', { cpu: 256, memoryMiB: 512, launchedAt: at(0), endedAt: at(1) }, '$0.00021'],
  ['a function is billed by the millisecond', { isFunction: true, startedAt: at(0), endedAt: at(1.5) }, '$0.000013'],
  ['a function that was never called is free', { isFunction: true, launchedAt: at(0), endedAt: at(9) }, '$0.00'],
  ['what never launched is free', { cpu: 256, memoryMiB: 512, endedAt: at(100) }, '$0.00'],
])('cost: %s', (_name, attempt, cost) => {
  expect(formatCost(costOf(attempt))).toBe(cost);
});

test('a warm container is counted once, with its idle time, and a step that found it up adds only its own time', () => {
  const step = (container: string, from: number, to: number) =>
    span('step', from, to, {
      cpu: 1024,
      memoryMiB: 2048,
      launchedAt: at(from),
      agent: { container, launchedAt: at(0) },
    });
  const hour = 0.04048 + 2 * 0.004445;
  const steps = [step('a', 3590, 3600), step('a', 0, 40), step('b', 0, 10), step('b', 10, 20)];
  expect(totalCostOf(steps)).toBeCloseTo(hour + hour / 60, 9);
  expect(costOf(step('a', 3564, 3600))).toBeCloseTo(hour / 100, 9);
  expect(costOf(step('b', 0, 10))).toBeCloseTo(hour / 60, 9);
});
