import type { Command } from 'commander';
import type { AttemptView, Client, RunId, RunResult, RunView } from '../../../client';
import { graphOf } from '../../../engine/run/graph';
import { instanceId, isComposite, seenFrom } from '../../../engine/run/states/instance';
import { Refusal } from '../../../spec/errors';
import { canChange } from '../../../spec/values/expression';
import { findSubject, nameOf, referencesOf, type Subject } from '../../authoring/isolation';
import { type CommandContext, readCommand, runAction } from '../../context/context';
import { readList } from '../../context/pages';
import { type AppChoice, appArguments, wholeNumber } from '../../input/options';
import { shellLine } from '../../output/format';
import { printableJson } from '../../output/terminal';

/** Well within what a terminal takes as a paste, and a system as one argument. */
const INLINE_LENGTH = 30_000;

export function addReproduce(tasks: Command): void {
  readCommand(tasks, 'reproduce <dag> <run> <task>', 'print the "tasks test" command that repeats a past try here')
    .option('--try <n>', 'which try (default: the latest)', wholeNumber(1, 9_999_999))
    .action(runAction(reproduce));
}

async function reproduce(
  context: CommandContext,
  id: RunId,
  instance: string,
  options: AppChoice & { try?: number },
): Promise<void> {
  const { client } = context;
  const { dagId } = id;
  const [run, dag, attempts] = await Promise.all([
    client.run(id),
    client.dag(dagId),
    readList((page) => client.attempts(id, instance, page), options.try === undefined ? 0 : undefined),
  ]);
  const subject = findSubject(await client.spec(dagId, run.version), instance);
  const attempt = attempts.find(({ tryNumber }) => tryNumber === (options.try ?? tryNumber));
  if (!attempt) {
    const hint = subject.task.map && !instance.endsWith(']') ? ` Name an item, such as '${instance}[0]'.` : '';
    throw new Refusal('not_found', `"${instance}" has had no try${options.try ? ` ${options.try}` : ''}.${hint}`);
  }

  const references = referencesOf(subject);
  const outputs = await outputsAt(attempt, subject, run, client);
  const values = { ...(Object.keys(run.params).length > 0 && { params: run.params }), ...outputs };
  const words = ['leeward', 'tasks', 'test', dagId, instance, '--date', run.logicalDate, ...appArguments(options)];
  const fields = {
    id: run.runId,
    ...(references.some((reference) => nameOf(reference) === 'run.type') && { type: run.type }),
    ...(subject.dag.schedule?.mode === 'interval' && {
      intervalStart: run.intervalStart,
      intervalEnd: run.intervalEnd,
    }),
  };
  for (const [field, text] of Object.entries(fields)) words.push('--value', `run.${field}=${text}`);
  const command = withValues(words, values);
  context.done({ command }, command);

  if (dag.version !== run.version)
    context.warn('The DAG has changed since. The command runs it as your files have it.');
  const variables = references.filter(canChange).map(nameOf);
  if (variables.length > 0)
    context.warn(`Past values are not kept for ${variables.join(', ')}. --value can give them.`);
}

/** The upstream outputs as they were when the attempt began, since a task that was cleared later has had others. */
async function outputsAt(attempt: AttemptView, subject: Subject, run: RunView, client: Client) {
  const outputs: Record<string, unknown> = {};
  let result: RunResult | undefined;
  for (const reference of referencesOf(subject)) {
    const node = reference.op === 'output' ? graphOf(subject.dag).byId.get(reference.task) : undefined;
    if (!node) continue;
    const upstream = instanceId(seenFrom(subject, node));
    if (isComposite(seenFrom(subject, node))) {
      result ??= await client.result(run);
      const whole = result.tasks[upstream];
      if (whole?.outputLeftOut) outputs[nameOf(reference)] = (await client.output(run, upstream)).output;
      else if (whole?.state === 'success') outputs[nameOf(reference)] = whole.output;
    } else {
      const tries = await readList((page) => client.attempts(run, upstream, page));
      const then = tries.find(({ createdAt }) => createdAt <= attempt.createdAt);
      if (then?.outputLeftOut)
        outputs[nameOf(reference)] = (await client.output(run, upstream, { tryNumber: then.tryNumber })).output;
      else if (then?.state === 'success' && then.output !== undefined) outputs[nameOf(reference)] = then.output;
    }
  }
  return outputs;
}

function withValues(words: readonly string[], values: Readonly<Record<string, unknown>>): string {
  const whole = printableJson(values);
  if (whole.length > INLINE_LENGTH) {
    return `values=$(mktemp) && printf %s ${shellLine([whole])} > "$values" && ${shellLine(words)} --values "$values"`;
  }
  const pairs = Object.entries(values).flatMap(([name, value]) => ['--value', `${name}=${printableJson(value)}`]);
  return shellLine([...words, ...pairs]);
}
