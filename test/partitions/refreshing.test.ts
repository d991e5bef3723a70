import { Duration } from 'aws-cdk-lib';
import { orElse, partitionsOf, previousOutput } from 'leeward';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { newDag, workshop } from '../support/dags';
import { INTERVALS, launchedBy, runOf, scheduled } from './pipeline';

const DAYS = { schedule: '@daily', ...INTERVALS, startDate: '2029-12-01', endDate: '2029-12-02' };
const NOW = { now: '2029-12-01T12:00' };
const ALONE = { downstream: false };

test('a date on an earlier version makes stale the later date whose version reads it', async () => {
  const version = (looksBack: boolean) => {
    const dag = newDag(DAYS);
    const count = dag.task('count', { after: dag.task('extract'), output: z.number() });
    if (looksBack) dag.task('compare', { command: [orElse(previousOutput(count), 0)] });
    return dag;
  };
  const subject = scheduled([version(false)], NOW).stub('count', [{ output: 1 }, { output: 2 }, { output: 3 }]);
  await subject.advance(Duration.days(1));
  await subject.deploy(version(true));
  await subject.advance(Duration.days(1));
  const first = await runOf(subject, 'demo', '12-01');
  await launchedBy(subject, () => first.clear(['count']));
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['compare']);
  await launchedBy(subject, () => first.clear(['extract'], ALONE));
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['count', 'compare']);
});

test('two runs that wait for each other are refreshed in two rounds, each task once', async () => {
  const { dag } = workshop();
  const [etl, audit] = [dag('etl', DAYS), dag('audit', DAYS)];
  etl.task('publish', {
    after: [etl.task('load', { after: etl.task('extract') }), etl.waitFor('checked', { dag: audit })],
  });
  audit.task('check', { after: audit.waitFor('loaded', { dag: etl, task: 'load' }) });
  const subject = scheduled([etl, audit], NOW);
  await subject.advance(Duration.days(1));
  await launchedBy(subject, async () => (await runOf(subject, 'etl', '12-01')).clear(['extract'], ALONE));
  expect(await subject.refresh({ dryRun: true })).toMatchObject({ count: 2, blocked: 0, more: true });
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['load', 'check']);
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['publish']);
  expect(await subject.staleRuns()).toEqual([]);
});

test('a refresh leaves alone a stale run that its trigger is about to replace', async () => {
  const { dag } = workshop();
  const [parent, child] = [dag('parent'), dag('child')];
  parent.trigger('start', { dag: child, wait: true, after: parent.task('extract') });
  child.task('second', { after: child.task('first') });
  const subject = scheduled([parent, child]);
  const run = await subject.start();
  await run.finish();
  await launchedBy(subject, async () => (await subject.runs('child'))[0]?.clear(['first'], ALONE));
  await launchedBy(subject, () => run.clear(['extract'], ALONE));
  expect(await launchedBy(subject, () => subject.refresh())).toEqual(['first', 'second']);
});

test('a later date that fails in a refresh leaves its partition stale, and what uses that waits', async () => {
  const { dag } = workshop();
  const [totals, report] = [dag('totals', DAYS), dag('report', { assets: partitionsOf('totals') })];
  const command = [orElse(previousOutput<number>('add'), 0)];
  totals.task('add', { after: totals.task('extract'), command, output: z.number(), writes: ['totals'] });
  report.task('send');
  const subject = scheduled([totals, report], NOW).stub('add', { output: 1 });
  await subject.advance(Duration.days(2));
  await launchedBy(subject, async () => (await runOf(subject, 'totals', '12-01')).clear(['extract'], ALONE));
  subject.stub('add', ({ command: [sum] = [] }) => (sum === '0' ? { output: 5 } : { exitCode: 1 }));
  await launchedBy(subject, () => subject.refresh());
  const { cells } = await subject.partitions('totals', '2029-12-01');
  expect(cells.flatMap(({ state }) => state ?? [])).toEqual(['present', 'stale']);
  expect(await subject.refresh({ dryRun: true })).toMatchObject({ count: 0, blocked: 1 });
});

test('a rewrite makes nothing stale in a DAG that was deployed after the first update', async () => {
  const dags = (hasUser: boolean) => {
    const { dag } = workshop();
    const source = dag('source', DAYS);
    source.task('write', { writes: ['a'] });
    const others = hasUser ? [dag('user', { schedule: '0 6 * * *', assets: 'a' })] : [];
    for (const user of others) user.task('use');
    return [source, ...others] as const;
  };
  const subject = scheduled(dags(false), NOW);
  await subject.advance(Duration.days(1));
  await subject.deploy(...dags(true));
  await subject.advance(Duration.days(1));
  const staleAfter = async (date: string) => {
    await launchedBy(subject, async () => (await runOf(subject, 'source', date)).clear('all'));
    return (await subject.staleRuns()).length;
  };
  expect([await staleAfter('12-01'), await staleAfter('12-02')]).toEqual([0, 1]);
});
