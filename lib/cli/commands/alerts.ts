import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import { SECOND } from '../../spec/time';
import { apiAction, type CommandContext, readCommand, writeCommand } from '../context/context';
import { EXIT } from '../output/exit-codes';
import { time } from '../output/format';

/** The rules know where an alert goes and Leeward does not, so it listens for a while after the first answer. */
const PATIENCE = 30 * SECOND;
const QUIET = 4 * SECOND;

export function addAlerts(program: Command): void {
  const alerts = program.command('alerts').description('check the Slack channels and webhooks that alerts go to');
  readCommand(alerts, 'list', 'list those that have had an alert').action(apiAction(list));
  writeCommand(alerts, 'test <dag>', "send a test alert to wherever the DAG's failure would go")
    .option('--task <id>', "as if this task had failed, so that it reaches the task's owner too")
    .action(apiAction(test));
}

async function list(context: CommandContext): Promise<void> {
  context.table((await context.client.alertDestinations()).items, {
    destination: ({ label }) => label,
    delivered: ({ deliveredAt }) => deliveredAt && time(deliveredAt),
    waiting: ({ waiting }) => String(waiting),
    failing: ({ failing }) => failing && `since ${time(failing.since)}: ${failing.reason}`,
  });
}

async function test(context: CommandContext, dagId: string, { task }: { task?: string }): Promise<void> {
  const { testId } = await context.client.testAlert(dagId, { task, note: context.note });
  const answers = async () =>
    (await context.client.alertDestinations()).items.filter(({ lastTest }) => lastTest?.id === testId);
  context.progress('Waiting for the destinations to answer');
  let answered = await answers();
  for (let until = Date.now() + PATIENCE; Date.now() < until; ) {
    await setTimeout(SECOND);
    const latest = await answers();
    if (latest.length > answered.length) until = Date.now() + QUIET;
    answered = latest;
  }
  const lines = answered.map(({ label, lastTest, failing }) =>
    lastTest?.delivered ? `Delivered to ${label}.` : `Not delivered to ${label}. ${failing?.reason ?? ''}`,
  );
  const none =
    'No Slack channel or webhook answered. Check the filters of your alertTo calls. A topic or an email address gives no answer, so look there.';
  context.done(answered, lines.join('\n') || none);
  if (answered.length === 0 || answered.some(({ lastTest }) => !lastTest?.delivered)) process.exitCode = EXIT.failure;
}
