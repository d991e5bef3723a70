import type { Command } from 'commander';
import { ApiError } from '../../../client';
import { Refusal } from '../../../spec/errors';
import { apiAction, type CommandContext, writeCommand } from '../../context/context';
import { explainMissing, findRun } from '../../context/names';
import { collect } from '../../input/options';
import { reportRepair } from '../../output/instances';
import { type RepairFlags, reportPlan, withRepairFlags } from './repairs';

interface ClearFlags extends RepairFlags {
  readonly task?: string[];
  readonly from?: string;
  readonly to?: string;
  readonly acrossDags?: boolean;
  readonly downstream?: boolean;
  readonly onlyFailed?: boolean;
  readonly latestVersion?: boolean;
}

export function addClear(tasks: Command): void {
  const usage = 'clear <dag> [run] [tasks...]';
  withRepairFlags(writeCommand(tasks, usage, 'run tasks again, and those after them, in one run or a range of dates'))
    .option('--task <id>', 'a task to clear; repeatable (default in a range: all)', collect)
    .option('--from <date>', "in place of a run: the first logical date, in the DAG's time zone")
    .option('--to <date>', 'the last logical date; with no time it includes its day')
    .option('--across-dags', 'in a range: also what used their results in other DAGs, in order')
    .option('--no-downstream', 'only these')
    .option('--only-failed', "only what has failed among them, such as some of a map's items")
    .option('--latest-version', "move the run to the DAG's latest version")
    .action(apiAction(clear));
}

async function clear(
  context: CommandContext,
  dagId: string,
  run: string | undefined,
  named: string[],
  flags: ClearFlags,
): Promise<void> {
  const { client, note } = context;
  const { task, from, to, acrossDags, downstream, onlyFailed, latestVersion: onLatestVersion } = flags;
  const how = { downstream, onlyFailed, onLatestVersion };
  if (run === undefined) {
    if (from === undefined || to === undefined)
      throw new Refusal('invalid', 'Say what to clear: a run and its tasks, or a range with both --from and --to.');
    const range = { ...how, tasks: task, from, to, acrossDags };
    return reportPlan(context, flags, (request) => client.clearRange(dagId, { ...request, ...range })).catch(
      async (error) => {
        throw error instanceof ApiError && error.code === 'not_found'
          ? await explainMissing(client, error, { dag: dagId, task })
          : error;
      },
    );
  }

  const { dryRun, ifPreview, concurrency, wait, key: idempotencyKey } = flags;
  const [forRange] =
    Object.entries({ from, to, 'across-dags': acrossDags, concurrency, wait }).find(([, given]) => given) ?? [];
  if (forRange)
    throw new Refusal(
      'invalid',
      `--${forRange} is for a range, and "${run}" names one run. For a range, give --from and --to, and name tasks with --task.`,
    );
  const tasks = [...named, ...(task ?? [])];
  if (tasks.length === 0) throw new Refusal('invalid', `Name the tasks to clear after "${run}".`);
  const request = { ...how, tasks, dryRun, ifPreview, idempotencyKey, note };
  reportRepair(context, await client.clear(await findRun(client, dagId, run), request), dryRun);
  if (!dryRun) context.warnIfNoScheduler();
}
