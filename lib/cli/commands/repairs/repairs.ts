import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { RepairProgress, RepairStarted, Repeatable, SteerRequest } from '../../../client';
import { listed } from '../../../engine/sentence';
import { LIMITS } from '../../../spec/limits';
import { apiAction, type CommandContext, readCommand, withLimit, writeCommand } from '../../context/context';
import { type PreviewOptions, withDryRun } from '../../context/previews';
import { wholeNumber } from '../../input/options';
import { EXIT } from '../../output/exit-codes';
import { counted, stateSpan, time } from '../../output/format';
import { sayHowToConfirm } from '../../output/preview';
import { showTable } from '../../output/table';
import { requireScheduler } from '../trigger';

export function addRepairs(program: Command): void {
  const repairs = program.command('repairs').description('follow and steer the repairs of many runs');
  withLimit(readCommand(repairs, 'list', 'list repairs, newest first')).action(apiAction(list));
  writeCommand(repairs, 'pause <repair>', 'start no more runs, and let those under way finish').action(
    steering('paused'),
  );
  writeCommand(repairs, 'resume <repair>', 'carry on after a pause').action(steering('running'));
  writeCommand(repairs, 'cancel <repair>', 'end it, and let the runs under way finish').action(steering('cancelled'));
}

function runCounts({ counts, active, total }: RepairProgress): string {
  return `of ${counted(total, 'run')}, ${counts.success} succeeded, ${counts.failed} failed, ${counts.passed} passed over, ${active.length} active`;
}

function list(context: CommandContext): Promise<void> {
  return context.list((page) => context.client.repairs(page), {
    repair: ({ repairId }) => repairId,
    state: ({ state }) => stateSpan(state),
    what: ({ title }) => title,
    dags: ({ dagIds }) => listed(dagIds),
    by: ({ by }) => by,
    progress: runCounts,
  });
}

function steering(state: SteerRequest['state']) {
  return apiAction(async (context, repairId: string) => {
    const repair = await context.client.steerRepair(repairId, { state, note: context.note });
    context.done(repair, `Repair ${repairId} is `, stateSpan(repair.state), `: ${runCounts(repair)}.`);
  });
}

export interface RepairFlags extends PreviewOptions {
  readonly concurrency?: number;
  readonly key?: string;
  readonly wait?: boolean;
}

/** The options of every command that starts a repair of many runs. */
export function withRepairFlags(command: Command): Command {
  return withDryRun(command)
    .option('--concurrency <n>', 'how many runs at once (default: 8)', wholeNumber(1, LIMITS.backfillConcurrency))
    .option('--key <text>', 'calls that share a key share a repair')
    .option('--wait', 'follow it to its end, and exit 1 unless every run succeeds');
}

type RepairRequest = Omit<RepairFlags, 'key' | 'wait'> & Repeatable;

/** Asks for a repair of many runs and shows its plan. With `wait`, it follows the repair to its end. */
export async function reportPlan(
  context: CommandContext,
  { dryRun, ifPreview, concurrency, key: idempotencyKey, wait }: RepairFlags,
  ask: (request: RepairRequest) => Promise<RepairStarted>,
): Promise<void> {
  if (wait && !dryRun) requireScheduler(context);
  const plan = await ask({ dryRun, ifPreview, concurrency, idempotencyKey, note: context.note });
  let { repair } = plan;
  while (wait && repair && repair.endedAt === undefined) {
    if (context.stderr.isLive) context.progress(`${repair.state}: ${runCounts(repair)}`);
    await sleep(context.pauseMs);
    repair = await context.client.repairProgress(repair.repairId);
  }
  context.report({ ...plan, repair }, (out) => {
    showTable(out, plan.runs, {
      stage: ({ stage }) => stage,
      dag: ({ dagId }) => dagId,
      'logical date': ({ logicalDate }) => time(logicalDate),
      tasks: ({ tasks, taskCount, ifChanged }) =>
        tasks.slice(0, 5).join(', ') +
        (taskCount > 5 ? ` and ${taskCount - 5} more` : '') +
        (ifChanged ? ' (if needed)' : ''),
    });
    if (plan.count > plan.runs.length) out.say(`and ${counted(plan.count - plan.runs.length, 'more run')}`);
    if (plan.runs.length > 0) out.say();
    if (repair) out.say(`Repair ${repair.repairId} is `, stateSpan(repair.state), `: ${runCounts(repair)}.`);
    else
      out.say(
        plan.count > 0 ? `${counted(plan.count, 'run')} would run. This was a dry run.` : 'There is nothing to run.',
      );
    if (plan.ifChanged > 0 && repair?.endedAt === undefined)
      out.say(`It reruns ${plan.ifChanged} of them only if what an earlier date hands on comes out differently.`);
    if (plan.blocked > 0)
      out.say(
        `It leaves out ${counted(plan.blocked, 'run')} that you may not change, or whose inputs it cannot repair.`,
      );
    if (plan.more) out.say('One repair cannot take it all. Repeat this when it has ended.');
  });
  if (dryRun && plan.count > 0) sayHowToConfirm(context, plan);
  if (repair && !wait) context.warnIfNoScheduler();
  if (wait && repair && repair.counts.success < repair.total) process.exitCode = EXIT.failure;
}
