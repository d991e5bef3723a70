import { Duration } from 'aws-cdk-lib';
import { type Dag, partitionsOf } from 'leeward';
import type { DagTest, DagTestOptions } from 'leeward/testing';
import { type Props, workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

export const INTERVALS = { scheduleMode: 'interval', catchup: true } as const;

/** Hourly clicks, rolled up by day and then by month. */
export function pipeline(props: { hourly?: Props; daily?: Props; monthly?: Props }, options: DagTestOptions) {
  const { dag } = workshop();
  const hourly = dag('hourly', { schedule: '@hourly', scheduleMode: 'interval', ...props.hourly });
  hourly.task('collect', { command: [hourly.run.logicalDate], writes: ['clicks'] });
  const daily = dag('daily', {
    schedule: '@daily',
    scheduleMode: 'interval',
    assets: partitionsOf('clicks'),
    ...props.daily,
  });
  daily.task('by_day', { command: [daily.run.ds, daily.run.assetUpdates.length], writes: ['days'] });
  const monthly = dag('monthly', {
    schedule: '@monthly',
    scheduleMode: 'interval',
    assets: partitionsOf('days'),
    ...props.monthly,
  });
  monthly.task('by_month', { command: [monthly.run.ds, monthly.run.assetUpdates.length], writes: ['months'] });
  return scheduled([daily, hourly, monthly], options);
}

export function scheduled([first, ...others]: readonly Dag[], options: DagTestOptions = {}) {
  return engineTest(first as Dag, { others, schedules: true, ...options });
}

export function commandsOf({ launches }: DagTest, task: string): string[] {
  return launches.filter((launch) => launch.task === task).map(({ command }) => command?.join(' ') ?? '');
}

/** The run of a DAG whose id has this text in it. */
export async function runOf(subject: DagTest, dagId: string, date: string) {
  const run = (await subject.runs(dagId)).find(({ id }) => id.runId.includes(date));
  if (!run) throw new Error(`${dagId} has no run for ${date}.`);
  return run;
}

/** The tasks that start during an action and for a while after it. */
export async function launchedBy(subject: DagTest, action: () => Promise<unknown>): Promise<string[]> {
  const before = subject.launches.length;
  await action();
  await subject.advance(Duration.minutes(20));
  return subject.launches.slice(before).map(({ instance }) => instance);
}
