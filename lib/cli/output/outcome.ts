import type { Queries } from '../../runtime/queries';
import type { RunResult } from '../../runtime/views/runs';
import { logLine } from './format';
import type { Terminal } from './terminal';

const FAILURES_SHOWN = 5;
const OUTPUTS_SHOWN = 20;
const LOG_LINES = 20;
const LINE_LENGTH = 400;

/** Says why each failed task failed, with the end of its log. */
export async function showFailures(
  queries: Pick<Queries, 'log'>,
  result: RunResult,
  terminal: Terminal,
  prefix = '',
): Promise<void> {
  const { dagId, runId } = result;
  const all = Object.entries(result.tasks).filter(([, task]) => task.state === 'failed' && task.error !== null);
  // A map or a group only repeats what failed inside it.
  const isAround = (outer: string) => all.some(([id]) => id.startsWith(`${outer}[`) || id.startsWith(`${outer}.`));
  const failed = all.filter(([id, { tries }]) => tries > 0 || !isAround(id));
  for (const [instance, { error, tries }] of failed.slice(0, FAILURES_SHOWN)) {
    terminal.say('\n', ['red', `${prefix}${instance} failed: `], error ?? '');
    if (tries === 0) continue;
    const { lines } = await queries.log({ dagId, runId, instance, tryNumber: tries }, { limit: LOG_LINES });
    for (const { text } of lines) terminal.say(['dim', '  | '], shorten(logLine(text)));
  }
  if (failed.length > FAILURES_SHOWN)
    terminal.say(`\n${failed.length - FAILURES_SHOWN} more failed. --json lists all.`);
}

export function showResult(result: RunResult, error: string | undefined, terminal: Terminal): void {
  const outputs = Object.entries(result.tasks).filter(
    ([, task]) => task.outputLeftOut || (task.output ?? null) !== null,
  );
  if (outputs.length > 0) terminal.say();
  for (const [id, { output, outputLeftOut }] of outputs.slice(-OUTPUTS_SHOWN)) {
    if (outputLeftOut) terminal.say(['dim', `${id}.output is large. \`leeward tasks output\` prints it.`]);
    else terminal.say(['dim', `${id}.output = `], shorten(JSON.stringify(output), 120));
  }
  if (outputs.length > OUTPUTS_SHOWN)
    terminal.say(['dim', `${outputs.length - OUTPUTS_SHOWN} earlier outputs are in --json.`]);

  if (result.state === 'success') terminal.say('\n', ['green', `${result.dagId} succeeded.`]);
  else terminal.say('\n', ['red', `${result.dagId} failed.`], error ? ` ${error}` : '');
}

function shorten(text: string, length = LINE_LENGTH): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}...` : text;
}
