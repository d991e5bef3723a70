import type { Command } from 'commander';
import type { Attention } from '../../../client';
import { apiAction, type CommandContext, readCommand } from '../../context/context';
import { EXIT } from '../../output/exit-codes';
import { counted, time } from '../../output/format';
import { showFields } from '../../output/table';
import type { Terminal } from '../../output/terminal';

const PLACES = { deployment: 'deployed', dev: 'leeward dev', state: 'on this machine' } as const;
const CAUSES_SHOWN = 5;

export function addStatus(program: Command): void {
  readCommand(
    program,
    'status',
    'check Leeward itself, and exit 1 if it is unwell; also say what needs attention',
  ).action(apiAction(status));
}

async function status(context: CommandContext): Promise<void> {
  const { client, kind } = context;
  const [health, { definitionError }, caller, attention] = await Promise.all([
    client.health(),
    client.status(),
    client.me(),
    client.attention(),
  ]);
  const problems = [
    ...(kind === 'state' ? ['leeward dev is not running.'] : health.problems),
    ...(definitionError === undefined ? [] : [definitionError]),
  ];
  context.report({ ...health, problems, caller, attention }, (out) => {
    showFields(out, {
      Leeward: `${health.version}, ${PLACES[kind]}`,
      You: `${caller.name} (${caller.roles.join(', ')})`,
      'Last tick': time(health.lastTickAt),
      'Dead letters': health.deadLetters || undefined,
      Health: problems.length === 0 ? ['green', 'well'] : ['red', counted(problems.length, 'problem')],
    });
    for (const problem of problems) out.say('  ', problem);
    for (const { waiting, moreWaiting, capacity, since, detail } of health.launchLines) {
      out.say(`\n${waiting}${moreWaiting ? '+' : ''} ${capacity} launches wait, since ${time(since)}: ${detail}`);
    }
    showAttention(out, attention);
  });
  if (problems.length > 0) process.exitCode = EXIT.failure;
}

function showAttention(out: Terminal, { since, failures, ...lists }: Attention): void {
  const count = ({ items, more }: { items: unknown[]; more: boolean }) =>
    more ? `${items.length} or more` : items.length || undefined;
  const counts = {
    'Late runs': count(lists.lateRuns),
    'Late DAGs': count(lists.lateDags),
    'Stuck runs': count(lists.stuckRuns),
    Approvals: count(lists.approvals),
  };
  if (Object.values(counts).some(Boolean)) out.say();
  showFields(out, counts);
  if (failures.items.length > 0) out.say(`\nFailures since ${time(since)}:`);
  for (const {
    count,
    dagCount,
    cause,
    errorLine,
    unreadLogs,
    runs: [latest],
  } of failures.items.slice(0, CAUSES_SHOWN)) {
    const dags = dagCount === 1 ? latest?.dagId : counted(dagCount, 'DAG');
    out.say('  ', ['red', `${counted(count, 'run')} of ${dags}: `], (count === 1 && latest?.error) || cause);
    if (errorLine) out.say('    ', ['dim', errorLine]);
    if (unreadLogs) out.say('    ', ['dim', `${counted(unreadLogs, 'log')} went unread, and may show another error.`]);
  }
  if (failures.more || failures.items.length > CAUSES_SHOWN) out.say('  leeward runs list --state failed has more.');
}
