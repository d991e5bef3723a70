import { type Command, Option } from 'commander';
import type { RunFilter, RunId } from '../../client';
import { RUN_STATES } from '../../engine/states';
import { RUN_TYPES } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { actInBulk, type BulkOptions, once, selectionOf, withFilters } from '../context/bulk';
import { apiAction, type CommandContext, readCommand, runAction, withLimit, writeCommand } from '../context/context';
import { findRun } from '../context/names';
import { withDryRun } from '../context/previews';
import { type RangeOptions, readRange } from '../input/times';
import { counted, runStateSpan, time, took } from '../output/format';
import { INSTANCE_COLUMNS, reportRepair } from '../output/instances';
import { hasEnded } from '../output/progress';
import { showFields, showTable } from '../output/table';
import { awaitRun } from './trigger';

interface RunRepairFlags extends BulkOptions, RangeOptions {
  readonly all?: boolean;
  readonly force?: boolean;
  readonly everyTask?: boolean;
  readonly latestVersion?: boolean;
}

export function addRuns(program: Command): void {
  const runs = program
    .command('runs')
    .summary('list, cancel and clear runs')
    .description('A run is named by its id, a part of that, its logical date, or "latest".');
  withLimit(readCommand(runs, 'list [dag]', 'list runs, newest first'))
    .addOption(new Option('--state <state>', 'only runs in this state').choices(RUN_STATES))
    .addOption(new Option('--type <type>', 'only runs of this type').choices(RUN_TYPES))
    .option('--tag <tag>', 'only runs of DAGs with this tag', once)
    .option('--owner <owner>', 'only runs of DAGs with this owner', once)
    .option('--from <time>', "a date, a time or a span such as 2h; it bounds one DAG's runs by logical date")
    .option('--to <time>', 'likewise, and inclusive')
    .action(apiAction(list));
  readCommand(runs, 'show <dag> [run]', 'show a run and its tasks (default: the latest)').action(runAction(show));
  readCommand(runs, 'watch <dag> [run]', 'follow a run to its end, and exit 1 if it fails').action(runAction(watch));
  withDryRun(withFilters(writeCommand(runs, 'cancel [dag] [run]', "stop a run's tasks, and then run its teardowns")))
    .option(
      '--force',
      'also stop its teardowns, leaving up what they would remove, and give up jobs that cannot be checked',
    )
    .option('--all', 'every unfinished run of the DAG, or of those that a pattern or the filters select')
    .option('--from <time>', 'with --all, only runs created since: a time in UTC, or a span such as 2h')
    .option('--to <time>', 'with --all, only runs created until')
    .action(apiAction(cancel));
  withDryRun(
    withFilters(writeCommand(runs, 'clear [dag] [run]', "run a run's failed tasks again, and those after them")),
  )
    .addOption(new Option('--every-task', 'also those that did not fail').conflicts('all'))
    .addOption(new Option('--latest-version', "move the run to the DAG's latest version").conflicts('all'))
    .option('--all', 'every failed run of the DAG, or of those that a pattern or the filters select')
    .option('--from <time>', 'needed with --all: only runs that failed since, as a time in UTC or a span such as 2h')
    .option('--to <time>', 'with --all, only runs that failed until')
    .action(apiAction(clear));
}

async function list(context: CommandContext, dagId: string | undefined, options: RunFilter): Promise<void> {
  const { client } = context;
  const { state, type, tag, owner } = options;
  const range = readRange(options, dagId === undefined ? undefined : (await client.dag(dagId)).timezone);
  await context.list((page) => client.runs({ dagId, state, type, tag, owner, ...range, ...page }), {
    dag: (run) => (dagId === undefined ? run.dagId : undefined),
    run: ({ runId }) => runId,
    state: (run) => runStateSpan(run),
    started: ({ startedAt }) => time(startedAt),
    took,
    problem: ({ error, late, stale }) => error ?? late ?? (stale && counted(stale, 'stale task')),
  });
}

async function show(context: CommandContext, id: RunId): Promise<void> {
  const run = await context.client.run(id);
  context.report(run, (out) => {
    showFields(out, {
      Run: ['bold', `${run.dagId} ${run.runId}`],
      State: runStateSpan(run),
      Error: run.error,
      Late: run.late,
      Stale:
        run.stale &&
        `${counted(run.stale, 'task')} used a result that has since been redone. See \`leeward stale refresh\`.`,
      'Logical date': time(run.logicalDate),
      Interval: run.intervalStart === run.intervalEnd ? '' : `${time(run.intervalStart)} to ${time(run.intervalEnd)}`,
      'Triggered by': run.triggeredBy,
      Started: time(run.startedAt),
      Took: took(run),
      Parameters: Object.keys(run.params).length > 0 ? JSON.stringify(run.params) : undefined,
      Version: run.version,
    });
    out.say();
    showTable(out, run.instances, INSTANCE_COLUMNS);
  });
}

async function watch(context: CommandContext, run: RunId): Promise<void> {
  if (context.kind === 'state' && !hasEnded(await context.client.run(run))) {
    context.warn('leeward dev is not running, so this run moves on only if a leeward run has it.');
  }
  await awaitRun(context, run);
}

/** The one run that was named, or undefined with `--all`. A forgotten argument must never widen a call to many runs. */
async function singleRun(
  { client }: CommandContext,
  dagId: string | undefined,
  name: string | undefined,
  options: RunRepairFlags,
): Promise<RunId | undefined> {
  if (options.all && name !== undefined) throw new Refusal('invalid', 'Give either a run or --all.');
  if (options.all) return undefined;
  if (dagId === undefined || name === undefined || dagId.includes('*')) {
    throw new Refusal('invalid', 'Name a DAG and a run, such as "latest", or pass --all for many.');
  }
  const filter = (['tag', 'owner', 'state', 'from', 'to'] as const).find((key) => options[key] !== undefined);
  if (filter) throw new Refusal('invalid', `--${filter} selects among runs. Leave it out, or pass --all and no run.`);
  return findRun(client, dagId, name);
}

async function cancel(
  context: CommandContext,
  dag: string | undefined,
  name: string | undefined,
  options: RunRepairFlags,
) {
  const { dryRun, ifPreview, force } = options;
  const run = await singleRun(context, dag, name, options);
  if (run)
    return reportRepair(
      context,
      await context.client.cancel(run, { dryRun, ifPreview, force, note: context.note }),
      dryRun,
    );
  await actInBulk(context, 'cancel', {
    select: selectionOf(dag ? [dag] : [], options),
    ...readRange(options),
    dryRun,
    ifPreview,
    force,
  });
}

async function clear(
  context: CommandContext,
  dag: string | undefined,
  name: string | undefined,
  options: RunRepairFlags,
) {
  const { dryRun, ifPreview, everyTask, latestVersion: onLatestVersion } = options;
  const run = await singleRun(context, dag, name, options);
  if (run) {
    const request = {
      tasks: everyTask ? 'all' : 'failures',
      onLatestVersion,
      dryRun,
      ifPreview,
      note: context.note,
    } as const;
    reportRepair(context, await context.client.clear(run, request), dryRun);
  } else {
    const { from, to } = readRange(options);
    if (from === undefined)
      throw new Refusal('invalid', '--all needs --from, such as --from 2h, to bound what reruns.');
    await actInBulk(context, 'clear', { select: selectionOf(dag ? [dag] : [], options), from, to, dryRun, ifPreview });
  }
  if (!dryRun) context.warnIfNoScheduler();
}
