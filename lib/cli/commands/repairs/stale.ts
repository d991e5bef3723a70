import type { Command } from 'commander';
import { apiAction, type CommandContext, readCommand, withLimit, writeCommand } from '../../context/context';
import { runStateSpan, time } from '../../output/format';
import { type RepairFlags, reportPlan, withRepairFlags } from './repairs';

export function addStale(program: Command): void {
  const stale = program.command('stale').description('find and rerun results whose inputs have been redone');
  withLimit(readCommand(stale, 'list [dag]', 'list the runs that have stale results')).action(apiAction(list));
  withRepairFlags(writeCommand(stale, 'refresh [dag]', 'rerun all that is stale, each run once and in order')).action(
    apiAction(refresh),
  );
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

function refresh(context: CommandContext, dagId: string | undefined, flags: RepairFlags): Promise<void> {
  return reportPlan(context, flags, (request) => context.client.refresh({ ...request, dagId }));
}
