import type { Command } from 'commander';
import { LIMITS } from '../../spec/limits';
import { apiAction, type CommandContext, readCommand, withLimit, writeCommand } from '../context/context';
import { type PreviewOptions, withDryRun } from '../context/previews';
import { wholeNumber } from '../input/options';
import { runStateSpan, time } from '../output/format';
import { reportPlan } from './repairs';

interface RefreshOptions extends PreviewOptions {
  readonly concurrency?: number;
  readonly key?: string;
  readonly wait?: boolean;
}

export function addStale(program: Command): void {
  const stale = program.command('stale').description('find and rerun results whose inputs have been redone');
  withLimit(readCommand(stale, 'list [dag]', 'list the runs that have stale results')).action(apiAction(list));
  withDryRun(writeCommand(stale, 'refresh [dag]', 'rerun all that is stale, each run once and in order'))
    .option('--concurrency <n>', 'how many runs at once (default: 8)', wholeNumber(1, LIMITS.backfillConcurrency))
    .option('--key <text>', 'calls that share a key share a repair')
    .option('--wait', 'follow it to its end, and exit 1 unless every run succeeds')
    .action(apiAction(refresh));
}

async function list(context: CommandContext, dagId: string | undefined): Promise<void> {
  // A misspelt id must not read as "nothing is stale".
  if (dagId !== undefined) await context.client.dag(dagId);
  await context.list((page) => context.client.staleRuns({ dagId, ...page }), {
    dag: (run) => run.dagId,
    run: ({ runId }) => runId,
    'logical date': ({ logicalDate }) => time(logicalDate),
    state: (run) => runStateSpan(run),
    'stale tasks': ({ stale }) => stale,
  });
}

function refresh(context: CommandContext, dagId: string | undefined, options: RefreshOptions): Promise<void> {
  const { dryRun, ifPreview, concurrency, key: idempotencyKey } = options;
  const request = { dagId, dryRun, ifPreview, concurrency, idempotencyKey, note: context.note };
  return reportPlan(context, options, () => context.client.refresh(request));
}
