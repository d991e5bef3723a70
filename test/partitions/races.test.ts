import { Duration } from 'aws-cdk-lib';
import { type Dag, orElse, partitionsOf, previousOutput } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import type { Item } from '../../lib/runtime/ports';
import { recordIn } from '../../lib/runtime/store/stored';
import { isDataSeed } from '../simulation/data-scenario';
import { simulate } from '../simulation/scenario';
import { workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';
import { INTERVALS, launchedBy, runOf } from './pipeline';

const ONE_DAY = { ...INTERVALS, schedule: '@daily', startDate: '2029-12-01', endDate: '2029-12-01T12:00' } as const;

function slowWriter(isFollowed = false) {
  const { dag } = workshop();
  const writer = dag('writer', ONE_DAY);
  writer.task('load', { after: writer.task('extract'), writes: ['rows'] });
  const others = isFollowed ? [dag('reader', { assets: partitionsOf('rows') })] : [];
  for (const reader of others) reader.task('read');
  return slowed(writer, others);
}

/** Gives a way to hold up the write of a partition, as a slow process would. */
function slowed(writer: Dag, others: Dag[] = []) {
  const subject = engineTest(writer, { others, schedules: true, now: '2029-12-03', faults: [] });
  const { store } = subject;
  const put = store.put.bind(store);

  /** The first write of a new update reaches the store after all that the action leads to. */
  async function holdUp(action: () => Promise<unknown>): Promise<void> {
    const updateIn = (item: Item | undefined) => recordIn<'partition'>(item)?.update?.id;
    let held: Item | undefined;
    const spy = vi.spyOn(store, 'put').mockImplementation(async (item) => {
      const update = item.partition === 'partitions/rows' ? updateIn(item) : undefined;
      if (update === undefined || update === updateIn(await store.get(item))) return put(item);
      held ??= item;
      throw new Error('The write timed out.');
    });
    await action();
    spy.mockRestore();
    await put(held as Item);
    await subject.advance(Duration.hours(3));
  }
  const clear = (task: string) =>
    launchedBy(subject, async () => (await runOf(subject, 'writer', '12-01')).clear([task], { downstream: false }));
  const states = async () => (await subject.partitions('rows', '2029-12-01')).cells.flatMap(({ state }) => state ?? []);
  return { subject, holdUp, clear, states };
}

test.each([
  ['no DAG follows', false],
  ['a DAG follows', true],
])('a writer that becomes stale while a partition that %s is being stored leaves it stale', async (_, isFollowed) => {
  const { subject, holdUp, clear, states } = slowWriter(isFollowed);
  await holdUp(async () => {
    await subject.advance(Duration.minutes(20));
    await clear('extract');
  });
  expect((await (await runOf(subject, 'writer', '12-01')).outcome()).stale).toEqual(['load']);
  expect(await states()).toEqual(['stale']);
});

test('so does one that becomes stale while it is being stored over an earlier update', async () => {
  const { subject, holdUp, clear, states } = slowWriter();
  await subject.advance(Duration.minutes(20));
  await clear('extract');
  await holdUp(async () => {
    await clear('load');
    await clear('extract');
  });
  expect(await states()).toEqual(['stale']);
});

test('the news of a stale writer that goes on to fail shows no partition, and is not kept', async () => {
  const { subject, clear, states } = slowWriter();
  const stored = async () => (await subject.store.list('partitions/rows', { limit: 10 })).items.length;
  subject.stub('load', { takes: Duration.minutes(50), exitCode: 1 });
  await subject.advance(Duration.minutes(20));
  await clear('extract');
  expect([await states(), await stored()]).toEqual([['running'], 1]);
  await subject.advance(Duration.days(2));
  expect([await states(), await stored()]).toEqual([['failed'], 0]);
});

// Dates that run side by side leave the second stale before the refresh. Otherwise it is the refresh that finds it so.
test.each([2, 1])(
  'an update that comes after its stale writer was cleared and failed is stale, with %i at once',
  async (maxActiveRuns) => {
    const { dag } = workshop();
    const totals = dag('writer', { ...ONE_DAY, endDate: '2029-12-02T12:00', maxActiveRuns });
    const command = [orElse(previousOutput<number>('add'), 0)];
    totals.task('add', { after: totals.task('extract'), command, output: z.number(), writes: ['rows'] });
    const { subject, holdUp, clear, states } = slowed(totals);
    subject.stub('add', { output: 1 });
    subject.stub('extract', ({ runId }) => ({ takes: Duration.minutes(runId.includes('12-01') ? 2 : 1) }));
    await holdUp(async () => {
      await subject.advance(Duration.minutes(20));
      await clear('extract');
      subject.stub('add', ({ command: [sum] = [] }) => (sum === '0' ? { output: 5 } : { exitCode: 1 }));
      await launchedBy(subject, () => subject.refresh());
    });
    expect(await states()).toEqual(['present', 'stale']);
  },
);

test('a writer that becomes stale while its partition is being stored makes the followers stale', async () => {
  const seed = 20_887;
  expect(isDataSeed(seed)).toBe(true);
  expect(await simulate(seed)).toEqual([]);
});
