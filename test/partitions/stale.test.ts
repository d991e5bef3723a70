import { Duration } from 'aws-cdk-lib';
import { partitionsOf } from 'leeward';
import { DagTest } from 'leeward/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { TESTER } from '../../lib/testing/test-run';
import { newDag, workshop } from '../support/dags';
import { commandsOf, INTERVALS, launchedBy, pipeline, runOf, scheduled } from './pipeline';

const SOON = Duration.minutes(20);

async function staleOf(subject: DagTest): Promise<string[]> {
  const runs = await subject.staleRuns();
  return Promise.all(
    runs.map(
      async (run) => `${run.id.dagId} ${run.id.runId.split('__')[1]?.slice(0, 10)} ${(await run.outcome()).stale}`,
    ),
  );
}

describe('across hours, days and months', () => {
  /** January and February, in slots of twelve hours to keep it quick. */
  async function twoMonths() {
    const range = { ...INTERVALS, startDate: '2030-01-01', endDate: '2030-02-28T23:00' };
    const subject = pipeline(
      { hourly: { ...range, schedule: '0 */12 * * *' }, daily: range, monthly: range },
      { now: '2030-03-02' },
    );
    await subject.advance(Duration.hours(1));
    expect(commandsOf(subject, 'by_month')).toEqual(['2030-01-01 31', '2030-02-01 28']);
    expect(await staleOf(subject)).toEqual([]);
    const rewrite = (date: string) =>
      launchedBy(subject, async () => (await runOf(subject, 'hourly', date)).clear('all'));
    return { subject, rewrite };
  }

  test('one rewritten partition makes one day and one month stale, and a refresh reruns those two in order', async () => {
    const { subject, rewrite } = await twoMonths();
    expect(await rewrite('02-01T00')).toEqual(['collect']);
    expect(await staleOf(subject)).toEqual(['daily 2030-02-01 by_day', 'monthly 2030-02-01 by_month']);
    expect((await (await runOf(subject, 'monthly', '02-01')).why()).message).toMatch(/"by_month" is stale/);
    const seen = await subject.refresh({ dryRun: true });
    expect(seen.runs.map(({ dagId, stage }) => [dagId, stage])).toEqual([
      ['daily', 1],
      ['monthly', 2],
    ]);
    expect(await subject.refresh({ dag: 'monthly', dryRun: true })).toMatchObject({ count: 0, blocked: 1 });
    expect(await launchedBy(subject, () => subject.refresh({ ifPreview: seen.digest }))).toEqual([
      'by_day',
      'by_month',
    ]);
    expect(await staleOf(subject)).toEqual([]);

    for (const date of ['01-05T12', '01-09T00']) await rewrite(date);
    await expect(subject.refresh({ ifPreview: seen.digest })).rejects.toThrow(/has changed since its preview/);
    const { repair } = await subject.refresh({ concurrency: 1 });
    const steer = (state: 'paused' | 'running') => subject.runtime.steerRepair(repair?.repairId ?? '', state, TESTER);
    expect(await launchedBy(subject, () => steer('paused'))).toEqual([]);
    expect(await launchedBy(subject, () => steer('running'))).toEqual(['by_day', 'by_month']);

    await rewrite('01-20T00');
    subject.stub('by_day', { exitCode: 1 });
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(['by_day']);
    expect((await subject.runtime.repairs()).items[0]).toMatchObject({
      state: 'done',
      counts: { failed: 1, passed: 1 },
    });
    expect(await staleOf(subject)).toEqual(['monthly 2030-01-01 by_month']);
  });

  test('a run that starts on a stale partition is stale from the start, in the tasks that read it', async () => {
    const { dag } = workshop();
    const middle = dag('middle', { assets: partitionsOf('a') });
    middle.task('make', { writes: ['b'] });
    const last = dag('last', { schedule: '@daily', scheduleMode: 'interval', assets: partitionsOf('b') });
    last.task('other');
    last.task('publish', { after: last.task('read', { reads: ['b'] }) });
    const subject = scheduled([middle, last], { now: '2030-01-01T12:00' });
    for (const _ of [1, 2])
      await launchedBy(subject, () =>
        subject.updateAsset('a', { intervalStart: '2030-01-01', intervalEnd: '2030-01-02' }),
      );
    await subject.advance(Duration.hours(13));
    expect(await staleOf(subject)).toEqual(['last 2030-01-01 read,publish', 'middle 2030-01-01 make']);
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(['make', 'read', 'publish']);
    expect(await staleOf(subject)).toEqual([]);
  });
});

describe('within a DAG', () => {
  test('a backfill of one task leaves what follows it stale', async () => {
    const dag = newDag({ schedule: '@daily', ...INTERVALS, startDate: '2029-12-30' });
    const clean = dag.task('clean', { after: dag.task('extract') });
    dag.task('report', { after: dag.task('load', { after: clean }) });
    dag.task('aside');
    const subject = scheduled([dag]);
    await subject.advance(SOON);
    await launchedBy(subject, () =>
      subject.backfill({ from: '2029-12-30', to: '2029-12-30', dates: 'all', tasks: ['clean'] }),
    );
    expect(await staleOf(subject)).toEqual(['demo 2029-12-30 load,report']);
    const run = await runOf(subject, 'demo', '12-30');
    const { instances, stale } = await subject.runtime.run(run.id);
    expect([stale, instances.filter((one) => one.stale).map(({ id }) => id)]).toEqual([2, ['load', 'report']]);
    expect((await subject.runtime.grid('demo', {})).runs.map((one) => one.staleRows)).toEqual([undefined, [2, 3]]);
    await launchedBy(subject, () => run.clear(['load'], { downstream: false }));
    expect(await staleOf(subject)).toEqual(['demo 2029-12-30 report']);
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(['report']);
  });

  test("one item makes stale only its own item and what follows the map, and a setup's rerun nothing", async () => {
    const dag = newDag();
    const up = dag.task('up', { role: 'setup' });
    const shops = dag.mapGroup('shops', [1, 2], (group) => void group.task('sum', { after: group.task('pull') }), {
      after: up,
    });
    const beside = dag.task('beside', { after: up });
    dag.task('down', { role: 'teardown', after: [up, beside, dag.task('total', { after: shops })] });
    const subject = new DagTest(dag);
    const run = await subject.start();
    await run.finish();
    await launchedBy(subject, () => run.clear(['shops.pull[1]'], { downstream: false }));
    expect((await run.outcome()).stale).toEqual(['shops.sum[1]', 'total']);
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(['up', 'shops.sum[1]', 'total', 'down']);
    await launchedBy(subject, () => run.clear(['shops']));
    expect(await staleOf(subject)).toEqual([]);
  });
});

describe('through a task that waits for another DAG', () => {
  test.each([
    [{}, 'load', ['ready', 'use']],
    [{ covering: true }, 'load', ['ready', 'use']],
    [{ task: 'load' }, 'extract', ['ready', 'use']],
    [{ task: 'extract' }, 'load', []],
  ])('with %j, redoing %s makes %j stale', async (props, redone, stale) => {
    const { dag } = workshop();
    const range = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-30' };
    const [source, waiter] = [dag('source', range), dag('waiter', range)];
    source.task('load', { after: source.task('extract') });
    waiter.task('use', { after: waiter.waitFor('ready', { dag: source, ...props }) });
    const subject = scheduled([source, waiter]);
    await subject.advance(SOON);
    await launchedBy(subject, async () =>
      (await runOf(subject, 'source', '12-30')).clear([redone], { downstream: false }),
    );
    expect((await staleOf(subject)).filter((line) => line.startsWith('waiter'))).toEqual(
      stale.length ? [`waiter 2029-12-30 ${stale}`] : [],
    );
    const rerun = [...(redone === 'extract' ? ['load'] : []), ...stale.slice(1)];
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(rerun);
    expect(await staleOf(subject)).toEqual([]);
  });

  test('a trigger whose parameters are stale is stale itself, and a refresh starts a run with the new ones', async () => {
    const { dag } = workshop();
    const [parent, child] = [dag('parent'), dag('child', { params: z.object({ rows: z.number() }) })];
    child.task('use', { command: [child.params.rows] });
    parent.trigger('start', { dag: child, with: { rows: parent.task('count', { output: z.number() }).output } });
    const subject = scheduled([parent, child]).stub('count', [{ output: 1 }, { output: 2 }]);
    const run = await subject.start();
    await run.finish();
    await run.clear(['count'], { downstream: false });
    expect((await run.finish()).stale).toEqual(['start']);
    await subject.refresh();
    await subject.advance(SOON);
    expect(commandsOf(subject, 'use')).toEqual(['1', '2']);
  });

  test.each([true, false])(
    'the run that a stale trigger started is stale until a refresh replaces it (wait: %s)',
    async (wait) => {
      const { dag } = workshop();
      const daily = {
        schedule: '@daily',
        scheduleMode: 'interval',
        startDate: '2029-01-01',
        endDate: '2029-01-01',
      } as const;
      const [parent, child, follower] = [
        dag('parent'),
        dag('child', daily),
        dag('follower', { assets: partitionsOf('a') }),
      ];
      child.task('work', { writes: ['a'] });
      follower.task('send');
      parent.trigger('start', { dag: child, wait, logicalDate: '2029-01-01', after: parent.task('extract') });
      const subject = scheduled([parent, child, follower]);
      const run = await subject.start();
      await subject.advance(SOON);
      await launchedBy(subject, () => run.clear(['extract'], { downstream: false }));
      expect((await subject.staleRuns()).map(({ id }) => id.dagId)).toEqual(['child', 'follower', 'parent']);
      expect(await subject.refresh({ dag: 'child', dryRun: true })).toMatchObject({ count: 0, blocked: 1 });
      expect(await subject.refresh({ dryRun: true })).toMatchObject({ count: 2, blocked: 0 });
      expect(await launchedBy(subject, () => subject.refresh())).toEqual(['work', 'send']);
      expect([await staleOf(subject), (await subject.runs('child')).length]).toEqual([[], 2]);
    },
  );

  test('what follows a trigger is stale when the run that it started is redone, and no second run is started', async () => {
    const { dag } = workshop();
    const [parent, child] = [dag('parent'), dag('child')];
    child.task('work');
    parent.task('next', { after: parent.trigger('start', { dag: child, wait: true }) });
    const subject = scheduled([parent, child]);
    await subject.run();
    await launchedBy(subject, async () => (await subject.runs('child'))[0]?.clear('all'));
    expect(await launchedBy(subject, () => subject.refresh())).toEqual(['next']);
    expect(await staleOf(subject)).toEqual([]);
  });

  test('a covering wait that is cancelled leaves no subscription', async () => {
    const { dag } = workshop();
    const source = dag('source', { schedule: '@yearly', ...INTERVALS, startDate: '2029-01-01' });
    source.task('load');
    const waiter = dag('waiter', { schedule: '@daily' });
    waiter.waitFor('ready', { dag: source, covering: true });
    const subject = scheduled([waiter, source], { now: '2029-06-01T23:50' });
    const rows = async () => (await subject.store.list('subscriptions/dagId/source', { limit: 10 })).items;
    await subject.advance(SOON);
    expect(await rows()).toHaveLength(1);
    await (await runOf(subject, 'waiter', '06-02')).cancel();
    await subject.advance(SOON);
    expect(await rows()).toEqual([]);
  });

  test('a run that passes its retention leaves no subscription, and makes nothing stale', async () => {
    const subject = pipeline(
      {
        hourly: { schedule: '@daily', endDate: '2030-01-01' },
        daily: { endDate: '2030-01-01' },
        monthly: { endDate: '2029-01-01' },
      },
      { historyRetention: Duration.days(1) },
    );
    const rows = async () => (await subject.store.list('subscriptions/asset/clicks', { limit: 10 })).items;
    await subject.advance(Duration.hours(25));
    expect(await rows()).toHaveLength(1);
    await subject.advance(Duration.days(2));
    expect([await rows(), await staleOf(subject)]).toEqual([[], []]);
  });
});
