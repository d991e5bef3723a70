import { Duration } from 'aws-cdk-lib';
import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { gt, Pool, TaskFunction } from 'leeward';
import * as z from 'zod';
import { DAY, HOUR, MINUTE } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import type { Launch, Stub } from '../../lib/testing/stub-runner';
import { World } from '../../lib/testing/world';
import { workshop } from '../support/dags';
import { serve } from './world-server';

const ACTOR = { name: 'on-call', groups: [] };
const ORDERS = 's3://lake/orders';
const REVENUE = 's3://lake/revenue';

// The browser's clock is real, so slots lie far from now, and the scene is the same whenever it is played.
const DAILY = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
const YEARLY = `0 0 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;

function define({ batch }: { batch: number }) {
  const { stack, orchestrator, dag } = workshop();
  const pool = new Pool(stack, 'warehouse', { orchestrator, slots: 1 });
  const active = { startPaused: false };

  const orders = dag('orders', {
    ...active,
    schedule: DAILY,
    description: 'Loads the day’s orders into the lake',
    owner: 'finance',
    tags: ['daily', 'core'],
  });
  const extract = orders.task('extract', {
    command: ['extract', orders.run.ds],
    output: z.object({ rows: z.int(), regions: z.array(z.string()) }),
  });
  const clean = orders.group(
    'clean',
    (group) => {
      const dedupe = group.task('dedupe', { command: ['dedupe'] });
      group.task('validate', { command: ['validate'], after: [dedupe] });
    },
    { after: [extract] },
  );
  const load = orders.task('load', {
    command: ['load', '--batch', String(batch)],
    after: [clean],
    cpu: 1024,
    memoryMiB: 2048,
    retries: 1,
    retryDelay: Duration.minutes(1),
    writes: [ORDERS],
  });
  const report = orders.map('report', extract.output.regions, (region) => ({ command: ['report', region] }));
  const quiet = orders.task('quiet', { command: ['true'] });
  orders.branch('enough', { cases: [{ when: gt(extract.output.rows, 0), next: report }], otherwise: quiet });
  orders.task('publish', { command: ['publish'], after: [load, report], triggerRule: 'none_failed' });

  const revenue = dag('revenue', { ...active, assets: ORDERS, owner: 'finance', description: 'Totals revenue' });
  revenue.task('total', { command: ['total'], reads: [ORDERS], writes: [REVENUE] });
  const forecast = dag('forecast', { ...active, assets: REVENUE, owner: 'finance' });
  const lambda = Lambda.fromFunctionName(stack, 'Model', 'model');
  forecast.invoke('project', { function: new TaskFunction(stack, 'Project', { orchestrator, lambda }) });

  const syncs = ['crm', 'ads', 'billing', 'support'].map((name) => {
    const sync = dag(`sync_${name}`, { ...active, owner: 'growth', tags: ['sync'], schedule: YEARLY });
    sync.task('pull', { command: ['pull', name] });
    return sync;
  });

  const release = dag('release', { ...active, owner: 'platform' });
  const signOff = release.approval('sign_off', { prompt: 'Publish the December figures?' });
  release.task('publish', { command: ['publish'], after: [signOff] });

  const compact = dag('compact', { ...active, owner: 'platform', deadline: Duration.minutes(10) });
  for (const id of ['hot', 'cold']) compact.task(id, { command: ['compact', id], pool });

  const archive = dag('archive', { ...active, schedule: '0 3 * * *', startDate: '2020-01-01', endDate: '2020-01-31' });
  archive.task('copy', { command: ['copy'] });

  const history = dag('history', {
    schedule: '0 0 * * *',
    catchup: true,
    startDate: '2020-01-01',
    endDate: '2020-01-12',
    startPaused: true,
  });
  history.task('copy', { command: ['copy'] });
  const digest = dag('digest', { schedule: DAILY, startPaused: true });
  digest.task('send', { command: ['send'] });

  return compileDags([orders, revenue, forecast, ...syncs, release, compact, archive, history, digest]);
}

function stubFor({ dagId, task, command, startedAt }: Launch): Stub {
  const takes = (seconds: number) => Duration.seconds(seconds + ((startedAt.getUTCDate() * 37) % 45));
  if (dagId.startsWith('sync_')) return { fault: 'image_pull' };
  if (dagId === 'compact') return { takes: Duration.days(1) };
  if (task === 'project') return { takes: Duration.seconds(12) };
  if (task === 'extract') return { output: { rows: 1200, regions: ['emea', 'apac', 'amer'] }, takes: takes(60) };
  if (task === 'load') return command.includes('5000') ? { exitCode: 2, takes: takes(40) } : { takes: takes(200) };
  return { takes: takes(20) };
}

/** Three weeks of an installation's life, on a fake clock. Its last day has every kind of trouble. */
export async function startScene() {
  const end = Date.now() - MINUTE;
  const world = new World(end - 21 * DAY, { schedules: true }, stubFor);
  const { runtime } = world;
  const deploy = ({ manifest, bindings }: ReturnType<typeof define>) => runtime.register('Data', manifest, bindings);
  await deploy(define({ batch: 500 }));
  await world.runUntil(end - 2 * HOUR);
  await deploy(define({ batch: 5000 }));
  const failed = await runtime.trigger('orders', {}, { ...ACTOR, note: 'Try the larger batch' });
  await world.runUntil(end - HOUR / 2);
  for (const name of ['crm', 'ads', 'billing', 'support']) await runtime.trigger(`sync_${name}`, {}, ACTOR);
  const asking = await runtime.trigger('release', {}, ACTOR);
  const waiting = await runtime.trigger('compact', {}, ACTOR);
  await world.runUntil(end);
  return { ...(await serve(runtime)), runtime, failed, asking, waiting };
}
