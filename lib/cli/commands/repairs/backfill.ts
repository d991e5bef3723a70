import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { Backfill, BackfillRequest, BackfillView, SteerRequest } from '../../../client';
import { BACKFILL_DATES } from '../../../engine/backfill';
import { LIMITS } from '../../../spec/limits';
import { apiAction, type CommandContext, readCommand, withLimit, writeCommand } from '../../context/context';
import { withIfPreview } from '../../context/previews';
import { collect, type ParamOptions, wholeNumber, withParams } from '../../input/options';
import { paramsFor } from '../../input/params';
import { EXIT } from '../../output/exit-codes';
import { counted, stateSpan, time } from '../../output/format';
import { sayHowToConfirm } from '../../output/preview';
import { showTable } from '../../output/table';
import { requireScheduler } from '../trigger';

interface BackfillOptions
  extends ParamOptions,
    Pick<BackfillRequest, 'from' | 'to' | 'dates' | 'concurrency' | 'reverse' | 'ifPreview'> {
  readonly task?: string[];
  readonly key?: string;
  readonly wait?: boolean;
}

export function addBackfill(program: Command): void {
  const backfill = program.command('backfill').description("run a DAG's past slots");
  withRange(readCommand(backfill, 'preview <dag>', 'show what a backfill would run')).action(apiAction(preview));
  withIfPreview(withRange(writeCommand(backfill, 'start <dag>', 'start a backfill')))
    .option('--key <text>', 'calls that share a key share a backfill')
    .option('--wait', 'follow it to its end, and exit 1 unless every run succeeds')
    .action(apiAction(start));
  withLimit(readCommand(backfill, 'list [dag]', "list a DAG's backfills, or all that have not ended")).action(
    apiAction(list),
  );
  writeCommand(backfill, 'pause <dag> <backfill>', 'start no more runs, and let those under way finish').action(
    steering('paused'),
  );
  writeCommand(backfill, 'resume <dag> <backfill>', 'carry on after a pause').action(steering('running'));
  writeCommand(backfill, 'cancel <dag> <backfill>', 'end it, and stop the runs under way').action(
    steering('cancelled'),
  );
}

function withRange(command: Command): Command {
  return withParams(command)
    .requiredOption('--from <date>', "the first logical date, in the DAG's time zone")
    .requiredOption('--to <date>', 'the last logical date; with no time it includes its day')
    .addOption(new Option('--dates <which>', 'which dates run (default: missing)').choices(BACKFILL_DATES))
    .option('--task <id>', 'only this task, and what it needs; repeatable', collect)
    .option('--concurrency <n>', 'how many runs at once', wholeNumber(1, LIMITS.backfillConcurrency))
    .option('--reverse', 'newest first');
}

async function requestOf({ client }: CommandContext, dagId: string, options: BackfillOptions): Promise<Backfill> {
  const { from, to, dates, concurrency, reverse, task: tasks } = options;
  const params = (options.param ?? options.params) ? await paramsFor(client, dagId, options) : undefined;
  return { from, to, dates, concurrency, reverse, tasks, params };
}

async function preview(context: CommandContext, dagId: string, options: BackfillOptions): Promise<void> {
  const plan = await context.client.previewBackfill(dagId, await requestOf(context, dagId, options));
  context.report(plan, (out) => {
    showTable(out, plan.dates, { 'logical date': (date) => time(date.logicalDate), action: (date) => date.action });
    const listed = plan.dates.length < plan.slots ? ` The first ${plan.dates.length} are listed.` : '';
    out.say(`\n${plan.exact ? '' : 'About '}${plan.runs} of ${counted(plan.slots, 'slot')} would run.${listed}`);
    if (plan.tasks) out.say(`Tasks: ${plan.tasks.join(', ')}`);
  });
  sayHowToConfirm(context, plan);
}

function dateCounts({ counts, active }: BackfillView): string {
  return `${counts.success} succeeded, ${counts.failed} failed, ${counts.passed} needed no run, ${active.length} active`;
}

async function start(context: CommandContext, dagId: string, options: BackfillOptions): Promise<void> {
  const { client, note, stderr } = context;
  if (options.wait) requireScheduler(context);
  const request = await requestOf(context, dagId, options);
  let backfill = await client.backfill(dagId, {
    ...request,
    idempotencyKey: options.key,
    ifPreview: options.ifPreview,
    note,
  });
  const started = `Started backfill ${backfill.backfillId} of ${dagId}.`;
  if (!options.wait) {
    context.done(backfill, started);
    return context.warnIfNoScheduler();
  }

  stderr.say(started, ['dim', ' Ctrl-C leaves it going.']);
  for (let lastPrinted: string | undefined; backfill.endedAt === undefined; ) {
    const progress = `${backfill.state}: ${dateCounts(backfill)}`;
    if (stderr.isLive) context.progress(progress);
    else if (progress !== lastPrinted) stderr.say(progress);
    lastPrinted = progress;
    await sleep(context.pauseMs);
    backfill = await client.backfillProgress(backfill);
  }
  context.done(backfill, stateSpan(backfill.state), `: ${dateCounts(backfill)}`);
  if (backfill.state === 'cancelled' || backfill.counts.failed > 0) process.exitCode = EXIT.failure;
}

function list(context: CommandContext, dagId: string | undefined): Promise<void> {
  return context.list((page) => context.client.backfills({ dagId, ...page }), {
    dag: (backfill) => backfill.dagId,
    backfill: ({ backfillId }) => backfillId,
    state: ({ state }) => stateSpan(state),
    from: ({ from }) => time(from),
    to: ({ to }) => time(to),
    by: ({ by }) => by,
    dates: ({ total }) => total && `${total.exact ? '' : 'about '}${total.dates}`,
    runs: dateCounts,
  });
}

function steering(state: SteerRequest['state']) {
  return apiAction(async (context, dagId: string, backfillId: string) => {
    const backfill = await context.client.steerBackfill({ dagId, backfillId }, { state, note: context.note });
    context.done(backfill, `Backfill ${backfillId} is `, stateSpan(backfill.state), `: ${dateCounts(backfill)}.`);
  });
}
