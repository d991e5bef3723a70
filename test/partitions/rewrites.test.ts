import { Duration } from 'aws-cdk-lib';
import { allOf, partitionsOf } from 'leeward';
import { describe, expect, test } from 'vitest';
import { type Props, workshop } from '../support/dags';
import { INTERVALS, launchedBy, runOf, scheduled } from './pipeline';

describe('when the writer of a plainly named asset is redone', () => {
  async function threeDays(props: Props) {
    const { dag } = workshop();
    const source = dag('source', { schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-03' });
    source.task('write', { after: source.task('extract'), writes: ['a'] });
    source.task('other', { writes: ['b'] });
    const user = dag('user', props);
    user.task('use');
    const subject = scheduled([source, user], { now: '2029-12-01T12:00' });
    await subject.advance(Duration.days(3));
    const redo = (task: string, date = '12-02') =>
      launchedBy(subject, async () => (await runOf(subject, 'source', date)).clear([task], { downstream: false }));
    const stale = async () => (await subject.staleRuns()).map(({ id }) => id.runId.split('__')[1]?.slice(0, 10));
    return { subject, redo, stale, refresh: () => launchedBy(subject, () => subject.refresh()) };
  }

  test('the run that its update starts replaces the earlier one, which a refresh leaves alone', async () => {
    const { redo, stale, refresh } = await threeDays({ assets: 'a' });
    expect(await redo('write')).toEqual(['write', 'use']);
    expect(await stale()).toEqual([]);
    await redo('extract');
    expect(await refresh()).toEqual(['write', 'use']);
    expect(await stale()).toEqual([]);
  });

  test('the latest run is stale while no other starts, and until one does', async () => {
    const { redo, stale, refresh } = await threeDays({ assets: allOf('a', 'b') });
    expect(await redo('write')).toEqual(['write']);
    expect(await stale()).toEqual(['2029-12-04']);
    expect([await refresh(), await stale()]).toEqual([['use'], []]);
    await redo('write');
    expect(await stale()).toEqual(['2029-12-04']);
    expect([await redo('other'), await stale()]).toEqual([['other', 'use'], []]);
  });

  test('with a schedule, the slot that took the update is stale, and one refresh takes it in with its writer', async () => {
    const { subject, redo, stale, refresh } = await threeDays({ schedule: '0 6 * * *', assets: 'a' });
    await redo('write');
    expect(await stale()).toEqual(['2029-12-03']);
    expect(await refresh()).toEqual(['use']);
    await redo('extract');
    expect((await subject.refresh({ dryRun: true })).runs.map(({ dagId }) => dagId)).toEqual(['source', 'user']);
    expect([await refresh(), await stale()]).toEqual([['write', 'use'], []]);
  });
});

test('retention removes a repair and a partition of no length, and keeps one that a backfill could need', async () => {
  const follower = workshop().dag('follower', { assets: partitionsOf('a') });
  follower.task('use');
  const subject = scheduled([follower], { historyRetention: Duration.days(1) });
  const day = { intervalStart: '2029-12-01', intervalEnd: '2029-12-02' };
  for (const dates of [day, day, { logicalDate: '2029-12-05' }])
    await launchedBy(subject, () => subject.updateAsset('a', dates));
  const { repair } = await subject.refresh();
  const counts = () =>
    Promise.all(
      ['partitions/a', 'repairs', `repair/${repair?.repairId}`].map(
        async (partition) => (await subject.store.list(partition, { limit: 10 })).items.length,
      ),
    );
  expect(await counts()).toEqual([2, 1, 1]);
  await subject.advance(Duration.days(40));
  expect(await counts()).toEqual([1, 0, 0]);
});
