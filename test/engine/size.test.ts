import { Duration } from 'aws-cdk-lib';
import type { Task } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { packBody } from '../../lib/runtime/store/body';
import { ATTEMPTS } from '../../lib/runtime/store/keys';
import { newDag } from '../support/dags';
import { type EngineTest, engineTest } from '../support/engine-test';

const SHAPES = {
  chain(size: number) {
    const dag = newDag();
    let last: Task[] = [];
    for (let n = 0; n < size; n++) last = [dag.task(`t${n}`, { after: last })];
    return engineTest(dag);
  },
  map(size: number) {
    const dag = newDag();
    const source = dag.task('source', { output: z.array(z.number()) });
    const each = dag.map('each', source.output, (item) => ({ command: [item], output: z.number() }));
    dag.task('collect', { command: [each.output.length] });
    return engineTest(dag)
      .stub(source, { output: Array.from({ length: size }, (_, n) => n) })
      .stub(each, { output: 1 });
  },
};

/** Store calls and compressed bytes for each task. Time is measured in the benchmarks. */
async function traffic(subject: EngineTest, size: number) {
  const { store } = subject;
  const count = { calls: 0, bytes: 0 };
  const [put, getMany] = [store.put.bind(store), store.getMany.bind(store)];
  // Every seventh write is weighed, which is plenty for an average.
  vi.spyOn(store, 'put').mockImplementation((item) => {
    if (count.calls++ % 7 === 0) count.bytes += packBody(item.body).length;
    return put(item);
  });
  vi.spyOn(store, 'getMany').mockImplementation((keys) => {
    count.calls += keys.length;
    return getMany(keys);
  });
  const run = await subject.run();
  expect(run.state).toBe('success');
  expect(run.launches.length).toBeGreaterThanOrEqual(size);
  return { calls: count.calls / size, bytes: count.bytes / size };
}

test.each(['chain', 'map'] as const)(
  'a %s of 10,000 finishes, at about the store traffic per task of 1,000',
  async (shape) => {
    const small = await traffic(SHAPES[shape](1000), 1000);
    const large = await traffic(SHAPES[shape](10_000), 10_000);
    expect(large.calls / small.calls).toBeLessThan(1.5);
    expect(large.bytes / small.bytes).toBeLessThan(1.5);
  },
);

test.each(['map', 'mapGroup'])(
  'outputs of a %s that are too large together fail what collects them, mostly unread',
  async (kind) => {
    const dag = newDag();
    const items = Array.from({ length: 1_000 }, (_, n) => n);
    const output = z.string();
    const each =
      kind === 'map'
        ? dag.map('each', items, (item) => ({ command: [item], output }))
        : dag.mapGroup('each', items, (inside) => inside.task('one', { output }).output);
    dag.task('collect', { command: [each.output.length] });
    const subject = engineTest(dag).stub(kind === 'map' ? 'each' : 'each.one', { output: 'x'.repeat(150_000) });
    const getMany = vi.spyOn(subject.store, 'getMany');
    const run = await subject.start();
    await subject.advance(Duration.days(1));
    const attempts = getMany.mock.calls.flatMap(([keys]) => keys).filter(({ sort }) => sort.startsWith(ATTEMPTS));
    expect(attempts.length).toBeLessThan(items.length / 2);
    expect((await run.outcome()).tasks.collect).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('come to more than 32 MiB together'),
    });
  },
);
