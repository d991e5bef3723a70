import { Duration } from 'aws-cdk-lib';
import { orElse, partitionsOf, previousOutput } from 'leeward';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { newDag, workshop } from '../support/dags';
import { commandsOf, INTERVALS, launchedBy, runOf, scheduled } from './pipeline';

const DAYS = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-05' };
const KEEP_TWO_DAYS = { now: '2029-12-01T12:00', historyRetention: Duration.days(2) };

describe('the oldest kept date of a running total, whose own previous output is gone', () => {
  async function runningTotal() {
    const { dag } = workshop();
    const [totals, source] = [dag('totals', { ...DAYS, assets: partitionsOf('sales') }), dag('source', DAYS)];
    source.task('collect', { writes: ['sales'] });
    const command = [orElse(previousOutput<number>('add'), 0)];
    totals.task('send', { after: totals.task('add', { command, output: z.number(), writes: ['totals'] }) });
    const subject = scheduled([totals, source], KEEP_TWO_DAYS);
    subject.stub('add', ({ command: [sum] = [] }) => ({ output: Number(sum) + 1 }));
    await subject.advance(Duration.days(5));
    expect((await subject.runs()).map(({ id }) => id.runId.slice(19, 21))).toEqual(['03', '04', '05']);
    return subject;
  }

  test('is left out of repairs, which would start the total again from its default', async () => {
    const subject = await runningTotal();
    const range = { from: '2029-12-01', to: '2029-12-05' };
    expect(await subject.clearRange(range)).toMatchObject({ count: 2, blocked: 1 });
    await subject.advance(Duration.minutes(20));
    expect(commandsOf(subject, 'add').slice(5)).toEqual(['3', '4']);

    await launchedBy(subject, () =>
      subject.backfill({ dag: 'source', from: '2029-12-03', to: '2029-12-03', dates: 'all' }),
    );
    expect(await subject.refresh()).toMatchObject({ count: 0, blocked: 1 });
    const across = await subject.clearRange({ dag: 'source', from: '2029-12-03', to: '2029-12-03', acrossDags: true });
    expect(across).toMatchObject({ count: 1, blocked: 1 });
    await subject.advance(Duration.days(4));
    expect(await subject.backfillAsset('totals', range)).toMatchObject({ count: 0, blocked: 1 });
  });

  test('refuses a clear of the task that read it, and of no other', async () => {
    const subject = await runningTotal();
    const run = await runOf(subject, 'totals', '12-03');
    await expect(run.clear('all')).rejects.toThrow(/"add" carried on from a run that historyRetention has deleted/);
    expect(await launchedBy(subject, () => run.clear(['send']))).toEqual(['send']);
  });
});

test('a backfill of an asset mends a stale partition that has outlasted its run', async () => {
  const dag = newDag({ ...DAYS, endDate: '2029-12-02' });
  dag.task('load', { command: [dag.run.ds], after: dag.task('extract'), writes: ['a'] });
  const subject = scheduled([dag], KEEP_TWO_DAYS);
  const backfill = () =>
    launchedBy(subject, () => subject.backfillAsset('a', { from: '2029-12-01', to: '2029-12-02' }));
  const states = async () => (await subject.partitions('a', '2029-12-01')).cells.flatMap(({ state }) => state ?? []);
  await subject.advance(Duration.days(2));
  await launchedBy(subject, async () =>
    (await runOf(subject, 'demo', '12-01')).clear(['extract'], { downstream: false }),
  );
  expect(await backfill()).toEqual([]);
  await subject.advance(Duration.days(3));
  expect([await subject.runs(), await states()]).toEqual([[], ['stale', 'present']]);
  expect([await backfill(), await states()]).toEqual([
    ['extract', 'load'],
    ['present', 'present'],
  ]);
});

test('a run is kept for a deploy that has since begun to read its output', async () => {
  const monthly = (looksBack: boolean) => {
    const dag = newDag({ schedule: '@monthly' });
    dag.task('count', { command: [looksBack ? orElse(previousOutput<number>('count'), 0) : 0], output: z.number() });
    return dag;
  };
  const subject = scheduled([monthly(false)], { ...KEEP_TWO_DAYS, now: '2029-11-30T12:00' });
  await subject.stub('count', { output: 7 }).advance(Duration.days(1));
  await subject.deploy(monthly(true));
  await subject.advance(Duration.days(31));
  expect(commandsOf(subject, 'count')).toEqual(['0', '7']);
});
