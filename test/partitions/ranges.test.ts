import { Duration } from 'aws-cdk-lib';
import { orElse, partitionsOf, previousOutput } from 'leeward';
import type { DagTest } from 'leeward/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import type { RepairStarted } from '../../lib/runtime/views/repairs';
import { TESTER } from '../../lib/testing/test-run';
import { newDag, type Props, workshop } from '../support/dags';
import { commandsOf, INTERVALS, launchedBy, pipeline, runOf, scheduled } from './pipeline';

const DAILY = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-28' };
const stagesOf = ({ runs }: RepairStarted) => runs.map(({ stage, dagId, tasks }) => `${stage} ${dagId} ${tasks}`);
const settled = async <Subject extends DagTest>(subject: Subject) => {
  await subject.advance(Duration.hours(1));
  return subject;
};

describe('clearing a range', () => {
  async function fourDays() {
    const dag = newDag({ ...DAILY, timezone: 'Asia/Tokyo' });
    const extract = dag.task('extract', { output: z.string() });
    dag.task('report', { after: dag.task('load', { command: [extract.output] }) });
    return settled(scheduled([dag]).stub(extract, ({ runId }) => ({ output: runId.slice(-20, -10) })));
  }
  const range = { tasks: ['load'], from: '2029-12-29', to: '2029-12-30' };

  test("reruns a task and what follows it for the DAG's own dates, on the outputs that are stored", async () => {
    const subject = await fourDays();
    const [, second, third] = commandsOf(subject, 'load');
    const seen = await subject.clearRange({ ...range, dryRun: true });
    expect(stagesOf(seen)).toEqual(['1 demo load,report', '1 demo load,report']);
    await expect(subject.clearRange({ ...range, downstream: false, ifPreview: seen.digest })).rejects.toThrow(
      /has changed/,
    );
    const launched = await launchedBy(subject, () => subject.clearRange({ ...range, ifPreview: seen.digest }));
    expect(launched).toEqual(['load', 'load', 'report', 'report']);
    expect(commandsOf(subject, 'load').slice(-2)).toEqual([second, third]);
    expect(await subject.clearRange({ ...range, onlyFailed: true })).toMatchObject({ count: 0 });
  });

  test('is fed in gradually, and can be paused', async () => {
    const subject = await fourDays();
    const { repair } = await subject.clearRange({ ...range, concurrency: 1 });
    const steer = (state: 'paused' | 'running') => subject.runtime.steerRepair(repair?.repairId ?? '', state, TESTER);
    await launchedBy(subject, () => steer('paused'));
    expect(commandsOf(subject, 'report')).toHaveLength(5);
    expect(await launchedBy(subject, () => steer('running'))).toEqual(['load', 'report']);
  });

  test.each([
    [{ tasks: ['lode'] }, /no task "lode"/],
    [{ to: '2029-12-01' }, /before from/],
    [{ from: 'soon' }, /^from:/],
    [{ acrossDags: true, downstream: false }, /follows what is downstream/],
  ])('refuses %j', async (change, message) => {
    await expect((await fourDays()).clearRange({ ...range, ...change })).rejects.toThrow(message);
  });

  test('refuses more names than its records can hold', async () => {
    const tasks = Array(30_000).fill('load');
    await expect((await fourDays()).clearRange({ ...range, tasks })).rejects.toThrow(/Name fewer tasks/);
  });

  test('goes oldest first in an incremental load, so each date sees the new mark of the one before', async () => {
    const dag = newDag({ ...DAILY, maxActiveRuns: 1 });
    dag.task('load', { command: [orElse(previousOutput<number>('load'), 0)], output: z.number() });
    let mark = 0;
    const subject = await settled(scheduled([dag]).stub('load', () => ({ output: ++mark })));
    expect(stagesOf(await subject.clearRange({ from: '2029-12-29', to: '2029-12-31' }))).toEqual([
      '1 demo load',
      '2 demo load',
      '3 demo load',
    ]);
    expect(commandsOf(await settled(subject), 'load').slice(-3)).toEqual(['1', '5', '6']);
  });
});

describe('across DAGs', () => {
  function chain(access: Record<string, Props['access']> = {}) {
    const { dag } = workshop();
    const source = dag('source', { ...DAILY, schedule: '0 */12 * * *' });
    source.task('collect', { writes: ['events'] });
    const rollup = dag('rollup', { ...DAILY, assets: partitionsOf('events'), access: access.rollup });
    rollup.task('sum');
    const child = dag('child', {
      schedule: '@daily',
      scheduleMode: 'interval',
      startDate: '2029-01-01',
      endDate: '2029-01-01',
    });
    child.task('export', { writes: ['exports'] });
    const waiter = dag('waiter', DAILY);
    const ready = waiter.waitFor('ready', { dag: rollup });
    waiter.trigger('start', { dag: child, logicalDate: waiter.run.logicalDate, after: ready });
    waiter.task('aside');
    const follower = dag('follower', { assets: partitionsOf('exports') });
    follower.task('send');
    return settled(scheduled([source, rollup, waiter, child, follower]));
  }
  const range = { from: '2029-12-29', to: '2029-12-29', acrossDags: true };

  test('it follows partitions, waits and triggers, and reruns each once, in order', async () => {
    const subject = await chain();
    expect(stagesOf(await subject.clearRange({ ...range, dryRun: true }))).toEqual([
      '1 source collect',
      '1 source collect',
      '2 rollup sum',
      '3 waiter ready,start',
      '4 follower send',
    ]);
    expect(await launchedBy(subject, () => subject.clearRange(range))).toEqual([
      'collect',
      'collect',
      'sum',
      'export',
      'send',
    ]);
    expect(await subject.staleRuns()).toEqual([]);
  });

  test('nothing is rerun after a stage that failed', async () => {
    const subject = (await chain()).stub('sum', { exitCode: 1 });
    expect(await launchedBy(subject, () => subject.clearRange(range))).toEqual(['collect', 'collect', 'sum']);
    expect((await subject.runtime.repairs()).items).toMatchObject([
      { state: 'done', counts: { success: 2, failed: 1, passed: 2 } },
    ]);
  });

  test('it stops at a DAG that the caller may not clear, and says nothing of one that is hidden', async () => {
    const { runtime } = await chain({ rollup: { write: ['Op'] } });
    const isOpen = (access: unknown) => access === undefined;
    const request = { ...range, dryRun: true };
    expect(await runtime.clearRange('source', request, TESTER, isOpen)).toMatchObject({ count: 2, blocked: 1 });
    expect(await runtime.within(isOpen).clearRange('source', request, TESTER, isOpen)).toMatchObject({
      count: 2,
      blocked: 0,
    });
  });
});

describe('the calendar', () => {
  const statesOf = async (subject: DagTest, asset: string, date?: string) =>
    (await subject.partitions(asset, date)).cells.map(({ state }) => state);
  const NEW_YORK = { timezone: 'America/New_York', startDate: '2029-01-01' };

  test('has the hours of each day, the days of each year and the months of each decade, in the zone of the writer', async () => {
    const subject = pipeline(
      { hourly: NEW_YORK, daily: NEW_YORK, monthly: NEW_YORK },
      { now: '2030-01-01T00:30', schedules: false },
    );
    const hoursOf = async (day: string) =>
      (await subject.partitions('clicks', day)).cells
        .filter(({ local }) => local.startsWith(day))
        .map(({ local }) => local.slice(11));
    expect(await hoursOf('2029-03-11')).toHaveLength(23);
    expect((await hoursOf('2029-11-04')).slice(0, 4)).toEqual(['00:00-0400', '01:00-0400', '01:00-0500', '02:00-0500']);
    expect(await subject.partitions('days', '2029-07-01')).toMatchObject({
      unit: 'day',
      from: '2029-01-01',
      later: '2030-01-01',
      cells: { length: 365 },
    });
    expect(await subject.partitions('months', '2029-07-01')).toMatchObject({
      unit: 'month',
      earlier: '2010-01-01',
      cells: { length: 12 },
    });
    expect(await statesOf(subject, 'clicks', '2030-01-01')).toEqual([]);
  });

  test('tells present, stale, running, failed and missing apart, and shows no run of a hidden DAG', async () => {
    const { dag } = workshop();
    const writer = dag('writer', {
      ...DAILY,
      schedule: '0 6 * * *',
      startDate: '2029-12-25',
      catchup: false,
      access: { write: ['Op'] },
    });
    writer.task('load', { after: writer.task('extract'), writes: ['rows'] });
    const subject = scheduled([writer], { schedules: false, now: '2029-12-30T12:00' });
    subject.stub('load', ({ runId }) => ({ exitCode: Number(runId.includes('12-28')) }));
    await launchedBy(subject, () => subject.backfill({ from: '2029-12-25', to: '2029-12-28' }));
    await launchedBy(subject, async () =>
      (await runOf(subject, 'writer', '12-26')).clear(['extract'], { downstream: false }),
    );
    await (await runOf(subject, 'writer', '12-27')).clear('all');
    expect(await statesOf(subject, 'rows')).toEqual(['present', 'stale', 'running', 'failed', 'missing']);
    expect(JSON.stringify(await subject.runtime.within((access) => !access).partitions('rows'))).not.toContain(
      'writer',
    );
  });
});

describe('backfilling an asset', () => {
  function unwritten() {
    const { dag } = workshop();
    const range = { ...DAILY, catchup: false, startDate: '2029-12-01' };
    const source = dag('source', { ...range, schedule: '0 */12 * * *', access: { write: ['Op'] } });
    source.task('collect', { writes: ['events'] });
    const cleaner = dag('cleaner', { assets: partitionsOf('events') });
    cleaner.task('clean', { writes: ['cleaned'] });
    const rollup = dag('rollup', { ...range, assets: partitionsOf('cleaned') });
    rollup.task('sum', { writes: ['sums'] });
    return settled(scheduled([source, cleaner, rollup], { now: '2030-01-01T00:30' }));
  }
  const day = { from: '2029-12-10', to: '2029-12-10' };

  test('writes what is missing upstream first, and only that', async () => {
    const subject = await unwritten();
    await launchedBy(subject, () => subject.backfill({ from: '2029-12-10T00:00', to: '2029-12-10T00:00' }));
    const seen = await subject.backfillAsset('sums', { ...day, dryRun: true });
    expect(stagesOf(seen)).toEqual(['1 source collect', '2 cleaner clean', '3 rollup sum']);
    expect(await launchedBy(subject, () => subject.backfillAsset('sums', { ...day, ifPreview: seen.digest }))).toEqual([
      'collect',
      'clean',
      'sum',
    ]);
    expect((await subject.runtime.repairs()).items).toMatchObject([{ state: 'done', counts: { success: 3 } }]);
    expect(await subject.backfillAsset('sums', day)).toMatchObject({ count: 0, blocked: 0 });
  });

  test('says so if the range lies before the start of the schedule', async () => {
    const early = { from: '2029-06-01', to: '2029-06-02' };
    await expect((await unwritten()).backfillAsset('sums', early)).rejects.toThrow(/"rollup" starts at 2029-12-01/);
  });

  test('ends when an upstream run fails, and a second one repeats what failed, even in a paused DAG', async () => {
    const subject = (await unwritten()).stub('collect', [{ exitCode: 1 }, {}]);
    expect(await launchedBy(subject, () => subject.backfillAsset('sums', day))).toEqual(['collect', 'collect']);
    expect((await subject.runtime.repairs()).items).toMatchObject([
      { state: 'done', counts: { failed: 2, passed: 3 } },
    ]);
    await subject.pause({ dag: 'rollup' });
    expect(await launchedBy(subject, () => subject.backfillAsset('sums', day))).toEqual([
      'collect',
      'collect',
      'clean',
      'clean',
      'sum',
    ]);
  });

  test('leaves out what it cannot cover, takes a year of hours, and refuses a range past the limit', async () => {
    const { runtime } = await unwritten();
    expect(await runtime.backfillAsset('sums', day, TESTER, (access) => !access)).toMatchObject({
      count: 0,
      blocked: 3,
    });
    const subject = pipeline({}, { schedules: false });
    const year = { from: '2029-01-01', to: '2029-12-31', dryRun: true };
    expect(await subject.backfillAsset('months', year)).toMatchObject({ count: 8760 + 365 + 12 });
    await expect(subject.backfillAsset('days', { ...year, from: '2020-01-01' })).rejects.toThrow(
      /more than 20,000 runs/,
    );
  });
});
