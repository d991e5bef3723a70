import type { Command } from 'commander';
import type { WhyView } from '../../client';
import { apiAction, type CommandContext, readCommand } from '../context/context';
import { findRun } from '../context/names';
import { shellLine } from '../output/format';

export function addWhy(program: Command): void {
  readCommand(program, 'why <dag> [run] [task]', 'say why a DAG, a run or a task is not running').action(
    apiAction(why),
  );
}

async function why(context: CommandContext, dagId: string, name?: string, instance?: string): Promise<void> {
  const run = name === undefined ? undefined : await findRun(context.client, dagId, name);
  const reason = await context.client.why(dagId, run?.runId, instance);
  const next = nextStep(reason);
  context.report(reason, (out) => {
    out.say(reason.message);
    if (reason.advice) out.say(reason.advice);
    if (next) out.say(['dim', `Next: leeward ${shellLine(next)}`]);
  });
  if (context.kind === 'state' && reason.blocker !== 'ended') context.warn('leeward dev is not running.');
}

function nextStep({ blocker, see = {} }: WhyView): string[] | undefined {
  const place = [see.dagId, see.runId, see.instance].filter((part) => part !== undefined);
  if (blocker === 'pause' && see.dagId !== undefined) return ['dags', 'unpause', see.dagId];
  if (see.asset !== undefined) return ['assets', 'show', see.asset];
  if (see.pool !== undefined) return ['pools', 'get', see.pool];
  return place.length > 0 && blocker !== 'answer' && blocker !== 'nothing' ? ['why', ...place] : undefined;
}
