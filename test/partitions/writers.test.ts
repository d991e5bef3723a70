import { Duration } from 'aws-cdk-lib';
import { type Dag, partitionsOf } from 'leeward';
import { expect, test } from 'vitest';
import { workshop } from '../support/dags';
import { commandsOf, INTERVALS, runOf, scheduled } from './pipeline';

const SOON = Duration.minutes(20);
const DAY = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-31', endDate: '2029-12-31' };
const SALES = { writes: ['sales'] };

/** One day of a DAG with several tasks that write `sales`, and a DAG that each of its partitions starts. */
function shops(define: (source: Dag) => void, props: object = {}) {
  const { dag } = workshop();
  const [source, report] = [dag('source', { ...DAY, ...props }), dag('report', { assets: partitionsOf('sales') })];
  define(source);
  report.task('total');
  const subject = scheduled([source, report], { now: '2030-01-02' });
  const totalsAfter = async (action?: Promise<unknown>) => {
    await action;
    await subject.advance(SOON);
    return commandsOf(subject, 'total').length;
  };
  return { subject, totalsAfter, sourceRun: () => runOf(subject, 'source', '12-31') };
}

function eastAndWest(source: Dag): void {
  source.task('east', { ...SALES, after: source.task('rates') });
  source.task('west', SALES);
}

test('a partition waits for every writer in its run, and is stale if any of them is', async () => {
  const { subject, totalsAfter, sourceRun } = shops(eastAndWest);
  subject.stub('west', [{ exitCode: 1 }, {}]);
  expect(await totalsAfter()).toBe(0);
  expect(await totalsAfter((await sourceRun()).clear(['west']))).toBe(1);
  expect(await subject.staleRuns()).toEqual([]);
  await totalsAfter((await sourceRun()).clear(['rates'], { downstream: false }));
  expect((await subject.staleRuns()).map(({ id }) => id.dagId)).toEqual(['report', 'source']);
  expect(await totalsAfter(subject.refresh())).toBe(2);
  expect(await subject.staleRuns()).toEqual([]);
});

test('a backfill of one of the writers makes no partition, until the other has run too', async () => {
  const { subject, totalsAfter } = shops(eastAndWest, { catchup: false, endDate: undefined });
  const day = { from: '2029-12-31', to: '2029-12-31', dates: 'all' } as const;
  const before = await totalsAfter();
  expect(await totalsAfter(subject.backfill({ ...day, tasks: ['west'] }))).toBe(before);
  expect(await totalsAfter(subject.backfill({ ...day, tasks: ['east'] }))).toBe(before + 1);
});

test('a writer that is skipped last, or that fails and has a fallback, holds nothing up', async () => {
  const skipping = shops(eastAndWest);
  skipping.subject.stub('east', { skip: true });
  expect(await skipping.totalsAfter()).toBe(1);

  const falling = shops((source) => {
    const live = source.task('live', { ...SALES, failsRun: false });
    source.task('cached', { ...SALES, after: live, triggerRule: 'all_failed' });
  });
  falling.subject.stub('live', { exitCode: 1 });
  expect(await falling.totalsAfter()).toBe(1);
});
