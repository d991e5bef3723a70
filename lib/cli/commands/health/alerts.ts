import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../../../client';
import { SECOND } from '../../../spec/time';
import { apiAction, type CommandContext, readCommand, writeCommand } from '../../context/context';
import { EXIT } from '../../output/exit-codes';
import { time } from '../../output/format';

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
  context.progress('Waiting for the destinations to answer');
  const answered = await reachedBy(testId, context.client);
  const lines = answered.map(({ label, lastTest, failing }) => {
    if (lastTest?.delivered === undefined) return `No answer yet from ${label}.`;
    return lastTest.delivered ? `Delivered to ${label}.` : `Not delivered to ${label}. ${failing?.reason ?? ''}`;
  });
  const none =
    'No Slack channel or webhook answered. Check the filters of your alertTo calls. A topic or an email address gives no answer, so look there.';
  context.done(answered, lines.join('\n') || none);
  if (answered.length === 0 || answered.some(({ lastTest }) => !lastTest?.delivered)) process.exitCode = EXIT.failure;
}

/** The rules know where an alert goes and Leeward does not, so it listens for a while after each destination turns up. */
async function reachedBy(testId: string, client: Client) {
  const giveUpAt = Date.now() + PATIENCE;
  for (let known = 0, quietAt = giveUpAt; ; await setTimeout(SECOND)) {
    const reached = (await client.alertDestinations()).items.filter(({ lastTest }) => lastTest?.id === testId);
    if (reached.length > known) [known, quietAt] = [reached.length, Date.now() + QUIET];
    const isAnswered = reached.every(({ lastTest }) => lastTest?.delivered !== undefined);
    if (Date.now() >= (isAnswered ? quietAt : giveUpAt)) return reached;
  }
}
