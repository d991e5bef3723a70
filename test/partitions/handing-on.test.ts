import { Duration } from 'aws-cdk-lib';
import { orElse, previousOutput } from 'leeward';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { newDag } from '../support/dags';
import { commandsOf, INTERVALS, runOf, scheduled } from './pipeline';

const SOON = Duration.minutes(20);
const Totals = z.object({ total: z.number(), at: z.number() });

/** Five days of a running total. Each output also holds a number that is never the same, and that nothing reads. */
async function runningTotal(failing?: string) {
  const dag = newDag({ schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-05' });
  const before = orElse(previousOutput<z.infer<typeof Totals>>('add').total, 0);
  dag.task('add', { command: [dag.run.ds, before], output: Totals, dependsOnPast: failing === undefined });
  const amounts: Record<string, number> = {};
  let at = 0;
  const subject = scheduled([dag], { now: '2029-12-01T12:00' }).stub('add', ({ command: [ds = '', sum] = [] }) =>
    ds === failing ? { exitCode: 1 } : { output: { total: Number(sum) + (amounts[ds] ?? 1), at: at++ } },
  );
  await subject.advance(Duration.days(5));
  const staleAfter = async (action: Promise<unknown>) => {
    await action;
    await subject.advance(SOON);
    return (await subject.staleRuns()).map(({ id }) => id.runId.slice(19, 21));
  };
  const redo = async (date: string) => staleAfter((await runOf(subject, 'demo', date)).clear('all'));
  return { subject, amounts, staleAfter, redo };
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
