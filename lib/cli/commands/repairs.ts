import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { RepairProgress, RepairStarted, SteerRequest } from '../../client';
import { listed } from '../../engine/sentence';
import { apiAction, type CommandContext, readCommand, withLimit, writeCommand } from '../context/context';
import { EXIT } from '../output/exit-codes';
import { counted, stateSpan, time } from '../output/format';
import { sayHowToConfirm } from '../output/preview';
import { showTable } from '../output/table';
import { requireScheduler } from './trigger';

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

/** Asks for a repair of many runs and shows its plan. With `wait`, it follows the repair to its end. */
export async function reportPlan(
  context: CommandContext,
  { dryRun, wait }: { readonly dryRun?: boolean; readonly wait?: boolean },
  ask: () => Promise<RepairStarted>,
): Promise<void> {
  if (wait && !dryRun) requireScheduler(context);
  const plan = await ask();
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
      tasks: ({ tasks, taskCount }) =>
        tasks.slice(0, 5).join(', ') + (taskCount > 5 ? ` and ${taskCount - 5} more` : ''),
    });
    if (plan.runs.length > 0) out.say();
    if (repair) out.say(`Repair ${repair.repairId} is `, stateSpan(repair.state), `: ${runCounts(repair)}.`);
    else
      out.say(
        plan.count > 0
          ? `${counted(plan.count, 'run')} would run again. This was a dry run.`
          : 'There is nothing to rerun.',
      );
    if (plan.blocked > 0)
      out.say(`It leaves out ${counted(plan.blocked, 'run')} whose inputs are stale and are not part of it.`);
    if (plan.more) out.say('There are more runs than one repair takes. Repeat this when it has ended.');
  });
  if (dryRun && plan.count > 0) sayHowToConfirm(context, plan);
  if (repair && !wait) context.warnIfNoScheduler();
  if (wait && repair && repair.counts.success < repair.total) process.exitCode = EXIT.failure;
}
