import { Duration } from 'aws-cdk-lib';
import { addMonths, allOf, orElse, previousOutput, startOf } from 'leeward';
import { DagTest } from 'leeward/testing';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { TESTER } from '../../lib/testing/test-run';
import { newDag, workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

const day = (date: number) => `2030-01-${String(date).padStart(2, '0')}T00:00:00.000Z`;

describe('an incremental load', () => {
  function load(failing: readonly string[] = [], historyRetention?: Duration) {
    const dag = newDag({ schedule: '@daily', scheduleMode: 'interval' });
    dag.task('load', {
      command: [
        dag.run.ds,
        orElse(previousOutput<{ mark: string }>('load').mark, 'none'),
        orElse(dag.run.previousSuccess.intervalEnd, 'none'),
      ],
      output: z.object({ mark: z.string() }),
    });
    const subject = new DagTest(dag, { schedules: true, now: '2030-01-01T01:00', historyRetention });
    return subject.stub('load', ({ command: [ds = ''] = [] }) =>
      failing.includes(ds) ? { exitCode: 1 } : { output: { mark: ds } },
    );
  }
  const last = (subject: DagTest) => subject.launches.at(-1)?.command;

  test('covers the gap after a failed day, and a rerun of an old date rewinds nothing', async () => {
    const subject = load(['2030-01-03']);
    await subject.advance(Duration.days(4));
    expect(subject.launches[0]?.command).toEqual(['2030-01-01', 'none', 'none']);
    expect(last(subject)).toEqual(['2030-01-04', '2030-01-02', day(3)]);
    await (await subject.runs())[1]?.clear('all');
    expect(last(subject)).toEqual(['2030-01-02', '2030-01-01', day(2)]);
    await subject.advance(Duration.days(1));
    expect(last(subject)).toEqual(['2030-01-05', '2030-01-04', day(5)]);
  });

  test('passes over a mark, which has no output, and a manual run that repeated an interval', async () => {
    const subject = load(['2030-01-02']);
    await subject.advance(Duration.days(2));
    await (await subject.runs())[1]?.mark(['load'], 'success');
    await subject.advance(Duration.days(1));
    expect(last(subject)).toEqual(['2030-01-03', '2030-01-01', day(3)]);
    await subject.run();
    await subject.advance(Duration.days(2));
    expect(last(subject)?.[2]).toBe(day(5));
  });

  test('keeps its last success past the retention, and lets it go once nothing needs it', async () => {
    const subject = load(
      [3, 4, 5, 6, 7, 8].map((date) => day(date).slice(0, 10)),
      Duration.days(2),
    );
    await subject.advance(Duration.days(9));
    expect(last(subject)).toEqual(['2030-01-09', '2030-01-02', day(3)]);
    await subject.advance(Duration.days(6));
    const dates = (await subject.runs()).map(({ id }) => id.runId.slice(19, 21));
    expect(dates.length).toBeLessThanOrEqual(4);
    expect(dates.slice(-3)).toEqual(['13', '14', '15']);
  });

  test.each([
    ['lod', /has no such task. Choose from: load/],
    ['load', /declares no output/],
  ])('is refused if it reads %s', (id, error) => {
    const dag = newDag();
    dag.task('load', { command: [previousOutput(id)] });
    expect(() => new DagTest(dag)).toThrow(error);
  });
});

test('a run lists each update behind it once, with its dates', async () => {
  const { dag } = workshop();
  const producer = dag('producer', { schedule: '@daily', endDate: '2030-01-01' });
  producer.task('write', { writes: ['a', 'b'] });
  const consumer = dag('consumer', { assets: allOf('a', 'b', 'c') });
  consumer.task('use', { command: [consumer.run.assetUpdates] });
  const subject = engineTest(consumer, { others: [producer], schedules: true, now: '2029-12-31T23:00' });
  await subject.advance(Duration.hours(2));
  await subject.runtime.updateAsset('c', TESTER, { intervalStart: '2030-01-05', intervalEnd: '2030-01-06' });
  await subject.advance(Duration.hours(1));
  const updates = JSON.parse(subject.launches.at(-1)?.command?.[0] ?? '');
  const written = { dagId: 'producer', task: 'write', logicalDate: day(1), intervalStart: day(1), intervalEnd: day(2) };
  expect(updates).toMatchObject([
    { asset: 'a', ...written },
    { asset: 'b', ...written },
    { asset: 'c', logicalDate: day(5), intervalEnd: day(6) },
  ]);
  await expect(subject.runtime.updateAsset('c', TESTER, { intervalStart: day(1) })).rejects.toThrow(/both a start/);
});

test('months and the starts of units follow the calendar of the zone', async () => {
  const dag = newDag({ timezone: 'America/New_York' });
  const time = '2026-11-01T06:30:00Z';
  const cases = [
    [addMonths('2028-01-31', 1), '2028-02-29'],
    [addMonths('2026-03-31', -13), '2025-02-28'],
    [addMonths('2026-10-15T00:00', 1), '2026-11-15T05:00:00.000Z'],
    [startOf(time, 'hour'), '2026-11-01T06:00:00.000Z'],
    [startOf(time, 'day'), '2026-11-01T04:00:00.000Z'],
    [startOf(time, 'week'), '2026-10-26T04:00:00.000Z'],
    [startOf('2026-08-31', 'month'), '2026-08-01'],
    [startOf('2026-05-31', 'quarter'), '2026-04-01'],
    [startOf(time, 'year'), '2026-01-01T05:00:00.000Z'],
  ] as const;
  dag.task('show', { command: cases.map(([given]) => given) });
  expect((await new DagTest(dag).run()).launches[0]?.command).toEqual(cases.map(([, wanted]) => wanted));
  expect(() => startOf(time, 'days' as 'day')).toThrow(/one of hour, day, week/);
});
