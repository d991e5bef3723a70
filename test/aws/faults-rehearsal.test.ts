import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import type { Client } from '../../lib/client';
import { firstTry, observing, PATIENCE, statesOf } from './rehearsal/observing';
import { Rehearsal } from './rehearsal/rehearsal';

let aws: Rehearsal;
let api: Client;
const { clientOf, logOf, tasksOf, ended, nextMinute, takeComplaints } = observing(
  () => aws,
  () => api,
);

beforeAll(async () => {
  aws = await Rehearsal.open();
  await aws.deploy(join(__dirname, 'apps/faults.ts'));
  api = await clientOf('default');
}, 900_000);

afterEach(() => {
  expect(aws.troubles).toEqual([]);
  expect(takeComplaints()).toEqual([]);
});

afterAll(() => aws?.close());

// No tick is sent unless a test says so, since a sweep starts a new chain.
describe("Lambda's loop detection", () => {
  const longest = (name: RegExp) =>
    Math.max(...[...aws.lambdas.loops.longest].flatMap(([key, n]) => (name.test(key) ? [n] : [])));

  test("a sensor outlasts it, in the scheduler, in the invoker and in the task's own function", async () => {
    const run = await api.trigger('sensor');
    await expect.poll(async () => (await api.run(run)).state, { ...PATIENCE, timeout: 150_000 }).toBe('success');
    expect((await api.result(run)).tasks.check?.tries).toBe(20);
    expect(aws.lambdas.loops.dropped).toEqual([]);
    expect(Math.min(longest(/Scheduler/), longest(/invoker/))).toBeGreaterThan(16);
    expect(longest(/Check/)).toBe(1);
  }, 180_000);

  test('it cuts a chain of timers only where the template does not allow loops, and the sweep then ends the run', async () => {
    const detecting = await clientOf('detecting');
    const [spared, cut] = [await api.trigger('timers'), await detecting.trigger('timers')];
    expect((await ended(spared)).state).toBe('success');
    await aws.quiet();
    expect(aws.lambdas.loops.dropped).toEqual([expect.stringMatching(/^detecting.*Scheduler/)]);
    expect(statesOf(await detecting.result(cut))).toMatchObject({ timer_10: 'success', timer_20: 'none' });
    await nextMinute();
    expect((await ended(cut, detecting)).state).toBe('success');
  });
});

describe('while CloudWatch Logs is out of reach', () => {
  /** With 8,000 bytes each, this is more than either mode of the log driver holds. */
  const FLOOD = 1_500;

  async function printing(dagId: string, lines: number) {
    const gate = join(aws.scratch, randomUUID());
    aws.logs.isReachable = true;
    const run = await api.trigger(dagId, { params: { gate, lines } });
    await expect.poll(() => logOf(run, 'print').catch(() => []), PATIENCE).toEqual(['waiting']);
    aws.logs.isReachable = false;
    writeFileSync(gate, '');
    return run;
  }

  test('a task with an output stalls, and then its output arrives', async () => {
    const run = await printing('with_output', FLOOD);
    await aws.quiet();
    expect(tasksOf(run)).toMatchObject([{ lastStatus: 'RUNNING' }]);
    aws.logs.isReachable = true;
    expect((await ended(run)).tasks.print).toMatchObject({ state: 'success', output: 7 });
  });

  test('a task with none runs on, and loses only lines', async () => {
    const run = await printing('without_output', FLOOD);
    expect((await ended(run)).state).toBe('success');
    aws.logs.isReachable = true;
    const { lines } = await api.log(firstTry(run, 'print'), { limit: 1 });
    expect(lines.map(({ text }) => text.trim())).not.toContain('7');
  });

  test('a task that exits with its output unsent fails, and says why', async () => {
    const run = await printing('with_output', 3);
    await expect
      .poll(() => tasksOf(run), PATIENCE)
      .toMatchObject([{ lastStatus: 'STOPPED', containers: [{ exitCode: 0 }] }]);
    await nextMinute();
    aws.logs.isReachable = true;
    expect((await ended(run, api, nextMinute)).tasks.print).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('CloudWatch lost it'),
    });
  });
});
