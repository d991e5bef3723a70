import type { Command } from 'commander';
import type { DeadLetter } from '../../../client';
import { Refusal } from '../../../spec/errors';
import { apiAction, type CommandContext, readCommand, writeCommand } from '../../context/context';
import { EXIT } from '../../output/exit-codes';
import { counted, time } from '../../output/format';

export function addDeadLetters(program: Command): void {
  const letters = program.command('dead-letters').description('handle the messages that a scheduler gave up on');
  readCommand(letters, 'list', 'list them').action(apiAction(list));
  writeCommand(letters, 'redrive [ids...]', 'deliver them again')
    .option('--all', 'all that can be read')
    .action(apiAction(redrive));
  writeCommand(letters, 'discard <ids...>', 'delete them for good').action(apiAction(discard));
}

async function list(context: CommandContext): Promise<void> {
  const { items, more } = await context.client.deadLetters();
  context.table(items, {
    id: ({ id }) => id,
    sent: ({ sentAt }) => time(sentAt),
    kind: ({ kind }) => kind,
    about: ({ about }) => about,
    reason: ({ reason }) => reason,
  });
  if (more) context.stderr.say(['dim', 'The queue has more than one call reads.']);
}

async function redrive(context: CommandContext, ids: string[], { all = false }: { all?: boolean }): Promise<void> {
  if (all === ids.length > 0) throw new Refusal('invalid', 'Give either ids or --all.');
  const handled: DeadLetter[] = [];
  for (let goesOn = true; goesOn; ) {
    context.progress(`${handled.length} so far`);
    const { items, more } = await context.client.redriveDeadLetters({
      ids: all ? undefined : ids,
      note: context.note,
    });
    handled.push(...items);
    goesOn = more && items.length > 0 && (all || handled.length < ids.length);
  }
  report(context, 'Redrove', handled, ids);
}

async function discard(context: CommandContext, ids: string[]): Promise<void> {
  report(context, 'Discarded', (await context.client.discardDeadLetters({ ids, note: context.note })).items, ids);
}

function report(context: CommandContext, verb: string, handled: DeadLetter[], asked: readonly string[]): void {
  context.done(handled, `${verb} ${counted(handled.length, 'message')}.`);
  const left = asked.filter((id) => !handled.some((letter) => letter.id === id));
  if (left.length === 0) return;
  context.stderr.error(`Nothing was done to ${left.join(', ')}. Check leeward dead-letters list, and try again.`);
  process.exitCode = EXIT.failure;
}
