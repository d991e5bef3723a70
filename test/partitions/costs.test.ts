import { Duration } from 'aws-cdk-lib';
import { type Dag, orElse, previousOutput } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { slotRunId } from '../../lib/engine/run-id';
import { keyOf } from '../../lib/runtime/store/keys';
import { HOUR } from '../../lib/spec/time';
import { workshop } from '../support/dags';
import { launchedBy, scheduled } from './pipeline';

const HOURLY = { schedule: '@hourly', scheduleMode: 'interval' } as const;

/** The partitions of the store that are read and written in an hour in which `source` and `user` each run. */
async function callsOf(define: (user: Dag, source: Dag) => void) {
  const { dag } = workshop();
  const [source, user] = [dag('source', HOURLY), dag('user', HOURLY)];
  source.task('load');
  define(user, source);
  const subject = scheduled([user, source], { now: '2030-01-01T00:30' });
  await subject.advance(Duration.hours(2));
  const watch = (...names: ('get' | 'getMany' | 'list' | 'put' | 'overwrite' | 'delete')[]) =>
    names.map((name) => vi.spyOn(subject.store, name).mock);
  const [reads, writes] = [watch('get', 'getMany', 'list'), watch('put', 'overwrite', 'delete')];
  await subject.advance(Duration.hours(1));
  const keysIn = (mocks: typeof reads) =>
    mocks.flatMap(({ calls }) =>
      calls.map(([first]) => String([first].flat().map((key) => (typeof key === 'string' ? key : key.partition)))),
    );
  return { reads: keysIn(reads), writes: keysIn(writes) };
}

const ofData = (keys: string[]) => keys.filter((key) => /^(partitions|subscriptions)\//.test(key));

test('a plain task touches no partition or subscription, and a writer that nobody follows stores just its partition', async () => {
  const plain = await callsOf((user) => user.task('work'));
  expect(ofData([...plain.reads, ...plain.writes])).toEqual([]);
  const { reads, writes } = await callsOf((user) => user.task('work', { writes: ['rows'] }));
  expect([ofData(reads), ofData(writes)]).toEqual([[], ['partitions/rows']]);
  // The others are the asset's own.
  expect([reads.length - plain.reads.length, writes.length - plain.writes.length]).toEqual([2, 3]);
});

test('a waitFor writes one row more than any other wait', async () => {
  const pause = (user: Dag, id: string, after?: ReturnType<Dag['wait']>) =>
    user.wait(id, { for: Duration.minutes(5), after });
  const plain = await callsOf((user) => user.wait('second', { until: '2020-01-01', after: pause(user, 'first') }));
  const { reads, writes } = await callsOf((user, dag) => user.waitFor('second', { dag, after: pause(user, 'first') }));
  expect(ofData(writes)).toEqual(['subscriptions/dagId/source']);
  expect([reads.length - plain.reads.length, writes.length - plain.writes.length]).toEqual([9, 1]);
});

test('the plan of a refresh that may change a year of hours reads each page of them once', async () => {
  const dag = workshop().dag('user', {
    ...HOURLY,
    catchup: true,
    startDate: '2029-01-01',
    endDate: '2029-01-01T01:00',
    maxActiveRuns: 1,
  });
  const add = { command: [orElse(previousOutput<number>('add'), 0)], output: z.number(), writes: ['totals'] };
  dag.task('add', { ...add, after: dag.task('extract') });
  const subject = scheduled([dag]).stub('add', { output: 1 });
  await subject.advance(Duration.hours(1));
  const [first, second] = await subject.runs();
  const item = second && (await subject.store.get(keyOf({ kind: 'run', id: second.id })));
  const body = item?.body as { record: object };
  for (let hour = 2; hour < 8760; hour++) {
    const logicalDate = Date.UTC(2029, 0, 1, hour);
    const address = { kind: 'run', id: { dagId: 'user', runId: slotRunId(logicalDate) } } as const;
    const record = {
      ...body.record,
      id: address.id,
      logicalDate,
      intervalStart: logicalDate,
      intervalEnd: logicalDate + HOUR,
    };
    await subject.store.overwrite({ ...keyOf(address), revision: 1, body: { ...body, address, record } });
  }
  await launchedBy(subject, async () => first?.clear(['extract'], { downstream: false }));
  const list = vi.spyOn(subject.store, 'list');
  expect(await subject.refresh({ dryRun: true })).toMatchObject({ count: 8760, ifChanged: 8759, more: false });
  // A page has a hundred runs, and the subscriptions of a day take one read.
  expect(list.mock.calls.length).toBeLessThan(88 + 365 + 10);
});
