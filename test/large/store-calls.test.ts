import { file, type Task } from 'leeward';
import { expect, test, vi } from 'vitest';
import { Dispatcher } from '../../lib/runtime/core/dispatcher';
import { FactLoader } from '../../lib/runtime/core/fact-loader';
import { Items } from '../../lib/runtime/core/items';
import { createRuntime } from '../../lib/runtime/runtime';
import { TESTER } from '../../lib/testing/test-run';
import { newDag } from '../support/dags';
import { type EngineTest, engineTest } from '../support/engine-test';

const STEPS = 20;

function chain(): EngineTest {
  const dag = newDag();
  let after: Task[] = [];
  for (let n = 0; n < STEPS; n++) after = [dag.task(`t${n}`, { after })];
  return engineTest(dag);
}

/** Holds each call of the store until all that can run has run, so that calls which overlap take one round. */
function meter({ store }: EngineTest) {
  const count = { calls: 0, rounds: 0 };
  let round: Promise<void> | undefined;
  for (const method of ['get', 'getMany', 'put', 'overwrite', 'delete', 'list'] as const) {
    const call = store[method].bind(store) as (...args: unknown[]) => never;
    vi.spyOn(store, method).mockImplementation((async (...args: unknown[]) => {
      count.calls += 1;
      round ??= new Promise((resolve) =>
        setImmediate(() => {
          count.rounds += 1;
          round = undefined;
          resolve();
        }),
      );
      await round;
      return call(...args);
    }) as never);
  }
  return count;
}

test('a step of a chain takes ten calls of the store, and five rounds of them from an exit to the next launch', async () => {
  const subject = chain();
  const count = meter(subject);
  const [report, launch] = [subject.runtime.report, subject.runner.launch.bind(subject.runner)];
  const steps: { calls: number; gap: number }[] = [];
  let [exitRound, calls] = [0, 0];
  vi.spyOn(subject.runtime, 'report').mockImplementation((attempt, reported) => {
    if (reported.exit) exitRound = count.rounds;
    return report(attempt, reported);
  });
  vi.spyOn(subject.runner, 'launch').mockImplementation((request) => {
    steps.push({ calls: count.calls - calls, gap: count.rounds - exitRound });
    calls = count.calls;
    return launch(request);
  });
  await subject.start();
  await subject.runUntil(Number(subject.now) + STEPS * 1000);
  expect(steps.slice(2)).toEqual(Array(STEPS - 2).fill({ calls: 10, gap: 5 }));
});

test('a wake-up reads its record once', async () => {
  const subject = chain();
  await subject.start();
  const [key] = subject.store.all().filter(({ wakeAt }) => wakeAt !== undefined);
  const count = meter(subject);
  await subject.runtime.wake(key as NonNullable<typeof key>);
  expect(count.calls).toBe(1);
});

test('what another process has written since is never overlooked', async () => {
  const subject = chain();
  const run = await subject.start();
  const other = createRuntime(subject.ports, { role: 'scheduler', schedules: false });
  await other.cancel(run.id, TESTER, {});
  await other.settle();
  expect(await run.finish()).toMatchObject({ state: 'failed', order: ['t0'] });

  // As this process last saw them, the run has ended and the DAG is not paused.
  await other.pause('demo', { holdsTasks: true }, TESTER);
  await other.clear(run.id, { tasks: 'all' }, TESTER);
  await other.settle();
  await subject.runUntil(Number(subject.now) + 5000);
  expect(subject.launches).toHaveLength(1);
  await subject.resume();
  expect((await run.finish()).state).toBe('success');
});

test('a repeated start, which a process takes for the first, stores nothing beside the attempt', async () => {
  const dag = newDag();
  dag.task('read', { command: ['cat', file('text')] });
  const subject = engineTest(dag);
  const { ports } = subject;
  const put = vi.spyOn(ports.blobs, 'put');
  const run = await subject.start();
  expect(put).toHaveBeenCalled();
  put.mockClear();
  const items = new Items(ports);
  const services = { ports, items, factLoader: new FactLoader(ports, items), settings: { schedules: false } };
  const attempt = { ...run.id, instance: 'read', tryNumber: 1 };
  await new Dispatcher(services, 'scheduler').send('attempt', attempt, { type: 'start', retrying: false });
  expect(put).not.toHaveBeenCalled();
});
