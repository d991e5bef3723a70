import { Duration } from 'aws-cdk-lib';
import { allOf, anyOf, partitionsOf, type WaitForProps } from 'leeward';
import { DagTest } from 'leeward/testing';
import { describe, expect, test, vi } from 'vitest';
import { keyOf } from '../../lib/runtime/store/keys';
import { DAY, HOUR, iso } from '../../lib/spec/time';
import { newDag, type Props, workshop } from '../support/dags';
import { commandsOf, INTERVALS, pipeline, runOf, scheduled } from './pipeline';

const NEW_YORK = 'America/New_York';
const START = Date.parse('2030-01-01T00:00:00Z');
const hour = (n: number) => ({ intervalStart: iso(START + n * HOUR), intervalEnd: iso(START + (n + 1) * HOUR) });
const failingAt =
  (...hours: string[]) =>
  (launch: { command?: readonly string[]; tryNumber: number }) =>
    launch.tryNumber === 1 && hours.some((at) => launch.command?.[0]?.includes(at)) ? { exitCode: 1 } : {};

describe('a slot that needs partitions', () => {
  test.each([
    ['2030-03-10', NEW_YORK, 'interval', 23],
    ['2030-11-03', NEW_YORK, 'interval', 25],
    ['2030-03-10', 'UTC', 'trigger', 23],
    ['2030-11-03', 'UTC', 'interval', 25],
  ] as const)(
    'on %s in New York, from a producer in %s and %s mode, waits for %i hours',
    async (day, timezone, scheduleMode, hours) => {
      const subject = pipeline(
        { hourly: { timezone, scheduleMode }, daily: { timezone: NEW_YORK } },
        { now: `${day}T00:00:00Z` },
      );
      await subject.advance(Duration.hours(31));
      expect(commandsOf(subject, 'by_day')).toEqual([`${day} ${hours}`]);
    },
  );

  test('says what is missing, polls for nothing, holds up no other day, and starts once that is repaired', async () => {
    const subject = pipeline({ daily: { maxActiveRuns: 1 } }, { now: '2030-01-01T00:30' });
    await subject.stub('collect', failingAt('01T03', '01T07')).advance(Duration.hours(49));
    const first = await runOf(subject, 'daily', '01-01');
    expect((await first.why()).message).toContain('clicks has 22 of 24 hours; 03:00 and 07:00 failed.');
    expect((await subject.why()).message).toContain('22 of 24 hours');
    expect((await subject.store.get(keyOf({ kind: 'run', id: first.id })))?.wakeAt).toBeUndefined();
    expect(commandsOf(subject, 'by_day')).toEqual(['2030-01-02 24']);
    for (const at of ['01T07', '01T03']) await (await runOf(subject, 'hourly', at)).clear('failures');
    await subject.advance(Duration.minutes(5));
    expect(commandsOf(subject, 'by_day')).toEqual(['2030-01-02 24', '2030-01-01 24']);
  });

  test('tells the two hours of one name apart', async () => {
    const subject = pipeline({ daily: { timezone: NEW_YORK, startDate: '2030-11-03' } }, { now: '2030-11-03T00:30' });
    await subject.stub('collect', failingAt('03T06')).advance(Duration.hours(25));
    expect((await subject.why()).message).toContain('24 of 25 hours; 01:00-0500 failed');
  });

  test.each([
    ['2030', 28],
    ['2032', 29],
  ])('in February %s waits for %i days', async (year, days) => {
    const daily = { ...INTERVALS, assets: undefined, startDate: `${year}-02-01` };
    const monthly = { ...INTERVALS, startDate: `${year}-02-01` };
    const subject = pipeline({ daily, monthly }, { now: `${year}-03-01T00:30` });
    await subject.advance(Duration.minutes(10));
    expect(commandsOf(subject, 'by_month')).toEqual([`${year}-02-01 ${days}`]);
  });

  test('fails with the reason if it starts before its producer, and later slots go on', async () => {
    const subject = pipeline(
      {
        hourly: { ...INTERVALS, startDate: '2029-12-31' },
        daily: { ...INTERVALS, startDate: '2029-12-29', maxActiveRuns: 1 },
      },
      { now: '2030-01-01T00:30' },
    );
    await subject.advance(Duration.minutes(10));
    expect((await (await runOf(subject, 'daily', '12-29')).outcome()).error).toMatch(
      /can never cover its interval.*"hourly" starts at 2029-12-31T00:00/,
    );
    expect(commandsOf(subject, 'by_day')).toEqual(['2029-12-31 24']);
  });

  test('is waited for by a backfill too, but not by a run that is triggered', async () => {
    const subject = pipeline({}, { now: '2030-01-05T00:10' });
    await subject.backfill({ from: '2030-01-01', to: '2030-01-01' });
    expect((await subject.why()).message).toContain('0 of 24 hours; 00:00 to 23:00 have no run');
    await subject.run({ logicalDate: '2030-01-02' });
    await subject.backfill({ dag: 'hourly', from: '2030-01-01', to: '2030-01-01', reverse: true });
    await subject.advance(Duration.minutes(30));
    expect(commandsOf(subject, 'by_day')).toEqual(['2030-01-02 0', '2030-01-01 24']);
  });
});

describe('updates from outside', () => {
  function consumer(props: Props, now = '2030-01-01T12:00') {
    const dag = newDag(props);
    dag.task('use', { command: [dag.run.intervalStart, dag.run.intervalEnd] });
    return scheduled([dag], { now });
  }
  const daily = { schedule: '@daily', scheduleMode: 'interval' } as const;
  const day = (n: number) => ({ intervalStart: iso(START + n * DAY), intervalEnd: iso(START + (n + 1) * DAY) });
  const words = (interval: object) => Object.values(interval).join(' ');

  test('that are late, repeated and out of order give one run for each slot', async () => {
    const subject = consumer({ ...daily, assets: partitionsOf('a') });
    await subject.advance(Duration.days(2));
    for (let n = 0; n < 96; n++) await subject.updateAsset('a', hour((n * 29) % 48));
    await subject.advance(Duration.hours(1));
    expect(commandsOf(subject, 'use').sort()).toEqual([words(day(0)), words(day(1))]);
  });

  test('each start a run dated as they are, once, where there is no schedule', async () => {
    const subject = consumer({ assets: partitionsOf('a') }, '2030-06-01');
    for (const dates of [day(14), day(2), day(14), {}]) await subject.updateAsset('a', dates);
    await subject.advance(Duration.hours(1));
    expect(commandsOf(subject, 'use')).toEqual([words(day(14)), words(day(2))]);
    expect((await subject.why()).message).toMatch(/a run for each partition of a/);
  });

  test('in allOf, the first asset dates the runs and the others must cover them', async () => {
    const subject = consumer({ assets: allOf(partitionsOf('days'), partitionsOf('hours')) });
    await subject.updateAsset('days', day(0));
    for (let n = 0; n < 23; n++) await subject.updateAsset('hours', hour(n));
    expect((await subject.why()).message).toContain('hours has 23 of 24 hours; 23:00 is missing');
    await subject.updateAsset('hours', hour(23));
    expect(commandsOf(subject, 'use')).toEqual([words(day(0))]);
  });

  test('are previewed as they turn out', async () => {
    const [slots, follower] = [
      consumer({ ...daily, assets: partitionsOf('a') }),
      consumer({ assets: partitionsOf('a') }),
    ];
    for (const subject of [slots, follower]) await subject.advance(Duration.days(1));
    const preview = async (subject: typeof slots, dates: object) =>
      (await subject.runtime.previewAssetUpdate('a', dates)).dags[0];
    expect((await preview(slots, hour(3)))?.message).toContain('1 of 24 hours');
    expect(await preview(follower, {})).toMatchObject({ startsRun: false });
    for (const subject of [slots, follower]) {
      expect(await preview(subject, day(0))).toMatchObject({ startsRun: true });
      await subject.updateAsset('a', day(0));
      expect(subject.launches).toHaveLength(1);
      expect(await preview(subject, day(0))).toMatchObject({
        startsRun: false,
        message: expect.stringMatching(/becomes stale/),
      });
    }
  });

  test('are not late, and so leave no run stuck, until its interval is over', async () => {
    const subject = consumer({ schedule: '@daily', assets: partitionsOf('a') });
    await subject.advance(Duration.days(2));
    expect(await subject.runs()).toHaveLength(2);
    expect((await subject.runtime.attention({})).stuckRuns.items).toMatchObject([
      { logicalDate: day(1).intervalStart },
    ]);
  });

  test('reach every run that waits, however many', async () => {
    const subject = consumer({ ...daily, assets: partitionsOf('a') });
    await subject.advance(Duration.days(60));
    await subject.updateAsset('a', { intervalStart: '2020-01-01', intervalEnd: '2031-01-01' });
    await subject.advance(Duration.minutes(5));
    expect(subject.launches).toHaveLength(60);
  });

  test('an ordinary update is needed afresh for each slot in allOf, and is enough in anyOf', async () => {
    const all = consumer({ ...daily, assets: allOf(partitionsOf('a'), 'rates') });
    const any = consumer({ ...daily, assets: anyOf(partitionsOf('a'), 'rates') });
    for (const subject of [all, any]) await subject.advance(Duration.days(1));
    await all.updateAsset('a', { ...day(0), intervalEnd: day(5).intervalEnd });
    for (const count of [0, 1]) {
      for (const subject of [all, any]) {
        expect(subject.launches).toHaveLength(count);
        await subject.updateAsset('rates');
        expect(subject.launches).toHaveLength(count + 1);
        await subject.advance(Duration.days(1));
      }
    }
    await any.updateAsset('a', day(2));
    expect(commandsOf(any, 'use').at(-1)).toBe(words(day(2)));
  });

  test('cost as many reads after ten years of hours as after ten days', async () => {
    const readsAfter = async (days: number) => {
      const subject = consumer({ ...daily, assets: partitionsOf('a') });
      await subject.updateAsset('a', hour(-1));
      const address = (n: number) =>
        ({ kind: 'partition', id: { asset: 'a', start: START + n * HOUR, end: START + (n + 1) * HOUR } }) as const;
      const item = await subject.store.get(keyOf(address(-1)));
      const body = item?.body as { record: object };
      for (let n = -24 * days; n < 23; n++)
        await subject.store.overwrite({
          ...keyOf(address(n)),
          revision: 1,
          body: { ...body, address: address(n), record: { ...body.record, id: address(n).id } },
        });
      const [list, get] = [vi.spyOn(subject.store, 'list'), vi.spyOn(subject.store, 'get')];
      await subject.advance(Duration.hours(13));
      await subject.updateAsset('a', hour(23));
      expect(subject.launches).toHaveLength(1);
      const pages = await Promise.all(list.mock.results.map(({ value }) => value));
      return { gets: get.mock.calls.length, lists: pages.length, rows: pages.flatMap(({ items }) => items).length };
    };
    expect(await readsAfter(3650)).toEqual(await readsAfter(10));
  });
});

test("a producer's rerun of 15 January starts nothing for today", async () => {
  const { dag } = workshop();
  const producer = dag('producer', { schedule: '@daily' });
  producer.task('write', { writes: ['a'] });
  const follower = dag('follower', { assets: partitionsOf('a') });
  follower.task('use', { command: [follower.run.ds] });
  const subject = scheduled([producer, follower], { now: '2030-06-01T10:00' });
  for (const _ of [1, 2]) await subject.run({ logicalDate: '2030-01-15' });
  expect(commandsOf(subject, 'use')).toEqual(['2030-01-15']);
});

describe('waitFor with covering', () => {
  function pair(wait: Partial<WaitForProps> = {}, hourlyProps: Props = {}, now = '2030-11-03T00:30') {
    const { dag } = workshop();
    const hourly = dag('hourly', { schedule: '@hourly', scheduleMode: 'interval', ...hourlyProps });
    hourly.task('slow', { after: hourly.task('collect', { command: [hourly.run.logicalDate] }) });
    const daily = dag('daily', {
      schedule: '@daily',
      timezone: NEW_YORK,
      ...INTERVALS,
      scheduleMode: 'trigger',
      startDate: '2030-11-03',
      endDate: '2030-11-03',
    });
    daily.task('sum', { after: daily.waitFor('hours', { dag: hourly, covering: true, ...wait }) });
    return scheduled([daily, hourly], { now });
  }

  test.each([
    [undefined, 'slow'],
    ['collect', 'collect'],
  ])('for the task %s ends the moment that the 25th %s does', async (task, last) => {
    const subject = pair({ task }).stub('slow', { takes: Duration.minutes(7) });
    await subject.advance(Duration.hours(25));
    const hours = subject.launches.filter((launch) => launch.task === last);
    expect(hours).toHaveLength(25);
    expect(subject.launches.find((launch) => launch.task === 'sum')?.startedAt).toEqual(hours[24]?.endedAt);
  });

  test('fails with a failed hour, or else waits for its repair with no timer but its timeout', async () => {
    const failing = pair().stub('collect', failingAt('03T08'));
    await failing.advance(Duration.hours(6));
    expect((await (await runOf(failing, 'daily', '11-03')).outcome()).error).toMatch(/4 of 25 hours; 03:00 failed; /);

    const patient = pair({ onFailure: 'wait' }).stub('collect', failingAt('03T08', '03T12'));
    await patient.advance(Duration.hours(25));
    const run = await runOf(patient, 'daily', '11-03');
    expect((await run.why('hours')).message).toContain('23 of 25 hours; 03:00 and 07:00 failed');
    const attempt = await patient.store.get(
      keyOf({ kind: 'attempt', id: { ...run.id, instance: 'hours', tryNumber: 1 } }),
    );
    expect(attempt?.wakeAt).toBeGreaterThan(patient.now.getTime() + 5 * DAY);
    for (const at of ['03T08', '03T12']) await (await runOf(patient, 'hourly', at)).clear('failures');
    expect((await run.finish(Duration.minutes(10))).state).toBe('success');
  });

  test.each([
    [{ onFailure: 'succeed' }, { exitCode: 1 }, 'success'],
    [{ onFailure: 'skip' }, { exitCode: 1 }, 'skipped'],
    [{}, { skip: true }, 'success'],
    [{ onSkip: 'fail' }, { skip: true }, 'failed'],
    [{ onSkip: 'wait', onTimeout: 'skip', timeout: Duration.hours(26) }, { skip: true }, 'skipped'],
  ] as const)('with %j, after a run in which the task gives %j, ends as %s', async (props, stub, state) => {
    const subject = pair(
      { task: 'collect', ...props },
      { schedule: '0 */12 * * *', timezone: NEW_YORK, ...INTERVALS, startDate: '2030-11-03' },
    );
    await subject
      .stub('collect', ({ command }) => (command?.[0]?.includes('03T04') ? stub : {}))
      .advance(Duration.hours(27));
    expect((await (await runOf(subject, 'daily', '11-03')).outcome()).states.hours).toBe(state);
  });

  test.each([
    [{ startDate: '2030-11-03T09:00' }, /can never cover.*"hourly" starts at 2030-11-03T09:00/],
    [{ endDate: '2030-11-03T09:00' }, /can never cover.*"hourly" ends at 2030-11-03T10:00/],
    [{ schedule: undefined, scheduleMode: undefined }, /can never cover.*has no schedule/],
  ])('with the producer %j says that it can never end', async (props, reason) => {
    const subject = pair({}, props);
    await subject.advance();
    expect((await (await runOf(subject, 'daily', '11-03')).outcome()).error).toMatch(reason);
  });
});

test('synthesis refuses what could only wait for ever', () => {
  const own = newDag({ assets: partitionsOf('a') });
  own.task('write', { writes: ['a'] });
  expect(() => new DagTest(own)).toThrow(/partitions of "a", which its task "write" writes/);
  const undated = newDag();
  undated.waitFor('hours', { dag: 'other', covering: true });
  expect(() => new DagTest(undated)).toThrow(/runs have no interval/);
  const both = newDag({ schedule: '@daily' });
  both.waitFor('hours', { dag: 'other', covering: true, logicalDate: '2030-01-01' });
  expect(() => new DagTest(both)).toThrow(/both covering and logicalDate/);
});
