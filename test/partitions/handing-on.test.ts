import { Duration } from 'aws-cdk-lib';
import { orElse, partitionsOf, previousOutput } from 'leeward';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { newDag, workshop } from '../support/dags';
import { commandsOf, INTERVALS, launchedBy, runOf, scheduled } from './pipeline';

const SOON = Duration.minutes(20);
const Totals = z.object({ total: z.number(), at: z.number() });

/** Five days of a running total. Each output also holds a number that is never the same, and that nothing reads. */
async function runningTotal(failing?: string) {
  const dag = newDag({ schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-05' });
  const before = orElse(previousOutput<z.infer<typeof Totals>>('add').total, 0);
  dag.task('add', { command: [dag.run.ds, before], output: Totals, dependsOnPast: failing === undefined });
  const amounts: Record<string, number> = {};
  const broken = new Set([failing]);
  let at = 0;
  const subject = scheduled([dag], { now: '2029-12-01T12:00' }).stub('add', ({ command: [ds = '', sum] = [] }) =>
    broken.has(ds) ? { exitCode: 1 } : { output: { total: Number(sum) + (amounts[ds] ?? 1), at: at++ } },
  );
  await subject.advance(Duration.days(5));
  const staleAfter = async (action: Promise<unknown>) => {
    await action;
    await subject.advance(SOON);
    return (await subject.staleRuns()).map(({ id }) => id.runId.slice(19, 21));
  };
  const redo = async (date: string) => staleAfter((await runOf(subject, 'demo', date)).clear('all'));
  return { subject, amounts, broken, staleAfter, redo };
}

test('later dates are stale only if what they read has changed, and one refresh reruns each once', async () => {
  const { subject, amounts, staleAfter, redo } = await runningTotal();
  expect(await redo('12-02')).toEqual([]);
  amounts['2029-12-02'] = 10;
  expect(await redo('12-02')).toEqual(['03', '04', '05']);
  expect(await staleAfter(subject.refresh())).toEqual([]);
  expect(commandsOf(subject, 'add').slice(7)).toEqual(['2029-12-03 11', '2029-12-04 12', '2029-12-05 13']);
});

test('the change reaches the date that carried on across a failed one', async () => {
  const { amounts, redo } = await runningTotal('2029-12-03');
  amounts['2029-12-02'] = 10;
  expect(await redo('12-02')).toEqual(['04', '05']);
});

test('a date that succeeds late makes the next stale, and one refresh mends the whole total', async () => {
  const { subject, broken, staleAfter, redo } = await runningTotal('2029-12-02');
  broken.clear();
  expect(await redo('12-02')).toEqual(['03']);
  expect(await subject.refresh({ dryRun: true })).toMatchObject({ count: 3, ifChanged: 2 });
  expect(await staleAfter(subject.refresh())).toEqual([]);
  expect(commandsOf(subject, 'add').slice(6)).toEqual(['2029-12-03 2', '2029-12-04 3', '2029-12-05 4']);
});

describe('a refresh of one rewritten day', () => {
  async function rewritten(value: (previous: number, amount: number, day: number) => number) {
    const { dag } = workshop();
    const range = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-04' };
    const source = dag('source', range);
    source.task('collect', { writes: ['sales'] });
    const totals = dag('totals', { ...range, assets: partitionsOf('sales') });
    const command = [totals.run.ds, orElse(previousOutput<number>('add'), 0)];
    totals.task('add', { command, output: z.number(), writes: ['totals'] });
    const report = dag('report', { assets: partitionsOf('totals') });
    report.task('send');
    let amount = 1;
    const subject = scheduled([totals, source, report], { now: '2029-12-01T12:00' });
    subject.stub('add', ({ command: [ds = '', previous] = [] }) => {
      const day = Number(ds.slice(-2));
      return { output: value(Number(previous), day === 2 ? amount : 1, day) };
    });
    await subject.advance(Duration.days(4));
    amount = 10;
    await launchedBy(subject, async () => (await runOf(subject, 'source', '12-02')).clear('all'));
    expect((await subject.staleRuns()).map(({ id }) => id.dagId)).toEqual(['report', 'totals']);
    const { digest, ...preview } = await subject.refresh({ dryRun: true });
    expect(preview).toMatchObject({ count: 6, ifChanged: 4 });
    const launched = await launchedBy(subject, () => subject.refresh({ ifPreview: digest }));
    expect(await subject.staleRuns()).toEqual([]);
    return { subject, launched: launched.sort(), repair: (await subject.runtime.repairs()).items[0] };
  }

  test('reruns each later date of a running total, and what used those, once', async () => {
    const { subject, launched } = await rewritten((previous, amount) => previous + amount);
    expect(launched).toEqual(['add', 'add', 'add', 'send', 'send', 'send']);
    expect(commandsOf(subject, 'add').slice(4)).toEqual(['2029-12-02 1', '2029-12-03 11', '2029-12-04 12']);
  });

  test('reruns no later date of a watermark', async () => {
    const { launched, repair } = await rewritten((_previous, _amount, day) => day);
    expect(launched).toEqual(['add', 'send']);
    expect(repair).toMatchObject({ state: 'done', total: 2, counts: { success: 2, passed: 0 } });
  });
});

test.each([
  ['ds', ['use', 'use']],
  ['intervalEnd', []],
] as const)('after a redo, those that read previousSuccess.%s rerun as %j', async (field, rerun) => {
  const dag = newDag({ schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-04' });
  dag.task('use', { command: [orElse(dag.run.previousSuccess[field], '')] });
  const subject = scheduled([dag], { now: '2029-12-01T12:00' });
  await subject.advance(Duration.days(4));
  await launchedBy(subject, async () => (await runOf(subject, 'demo', '12-02')).clear('all'));
  expect(await subject.staleRuns()).toHaveLength(rerun.length);
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(rerun);
  expect(await subject.staleRuns()).toEqual([]);
});

test('a gate that read an earlier output is decided again', async () => {
  const dag = newDag({ schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-02' });
  dag.task('count', { output: z.boolean() });
  dag.task('use', { after: dag.gate('open', { when: orElse(previousOutput<boolean>('count'), false) }) });
  const subject = scheduled([dag], { now: '2029-12-01T12:00' }).stub('count', { output: false });
  await subject.advance(Duration.days(2));
  subject.stub('count', { output: true });
  await launchedBy(subject, async () => (await runOf(subject, 'demo', '12-01')).clear('all'));
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['use']);
});
