import type { TaskSpec } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { subscribe } from '../data/subscriptions';
import { andThen, type Context, type Decision } from '../decision';
import type { Question, TaskContext, WaitContext, WaitKind, WaitStep } from '../kinds/kind';
import { kindOf, questionOf } from '../kinds/table';
import { checkPreview, digestOf } from '../preview';
import { readInput, subscriptionOf } from '../run/data/inputs';
import { lookingWith } from '../run/run-scope';
import { render } from '../sentence';
import { refusingInvalid } from '../values/evaluate';
import { end, stopped } from './ending';
import { checkOutput } from './output';
import { type Answer, type Attempt, type AttemptMessage, type AttemptRecord, enter, type StopCause } from './record';
import { taskOf } from './task';

// An attempt that runs no code. Its task's kind says what it waits for, and this file applies that to the record.

export function beginWait(
  record: Attempt<'created'>,
  task: TaskSpec,
  where: Pick<TaskContext, 'run' | 'scope'>,
  context: Context,
): Decision<AttemptRecord> {
  return apply(record, waitKindOf(task).begin(task, record, { ...waitContext(context), ...where }), context);
}

export function onWaitWake(record: Attempt<'waiting'>, context: Context): Decision<AttemptRecord> {
  const task = taskOf(record, context.fact);
  return apply(record, waitKindOf(task).check(task, record, waitContext(context)), context);
}

export function stopWait(
  record: Attempt<'waiting'>,
  cause: Exclude<StopCause, 'timeout'>,
  context: Context,
): Decision<AttemptRecord> {
  const task = taskOf(record, context.fact);
  const effects = waitKindOf(task).abandon?.(task, record);
  return andThen<AttemptRecord>({ record, effects }, () => end(record, stopped(cause), context.now));
}

export function waitKindOf(task: TaskSpec): WaitKind<TaskSpec> {
  const kind = kindOf(task);
  if (kind.mode !== 'wait') throw new Error(`Task "${task.id}" is of the type ${task.type}, which does not wait.`);
  return kind;
}

function waitContext(context: Context): WaitContext {
  return { ...context, ...lookingWith(context.fact) };
}

function apply(
  before: Attempt<'created' | 'waiting'>,
  { verdict, effects = [], rows, input, ...changes }: WaitStep,
  { now, fact }: Context,
): Decision<AttemptRecord> {
  const changed = { ...before, ...changes };
  if (verdict && input) {
    const { dagId, runId, instance } = before.id;
    const { seen, isWhole } = readInput(input, fact);
    const found = { ...input, instance, ...seen, partial: !isWhole || undefined };
    const { rows } = subscribe(subscriptionOf({ id: { dagId, runId } }, input));
    return andThen<AttemptRecord>({ record: before, effects, rows }, () =>
      end({ ...changed, input: found }, verdict, now),
    );
  }
  if (verdict) return andThen<AttemptRecord>({ record: before, effects }, () => end(changed, verdict, now));
  if (Object.keys(changes).length === 0) return { record: before, effects };
  return { record: enter('waiting', { ...changed, waiting: changed.waiting ?? {} }), effects, rows };
}

/** Each try asks its own question, so an answer that was meant for one cannot reach another. */
export const questionDigest = ({ dagId, runId, instance, tryNumber }: AttemptRecord['id']): string =>
  digestOf([dagId, runId, instance, tryNumber]);

export const previewQuestion = ({ id, waiting }: AttemptRecord) => ({
  prompt: waiting?.prompt,
  digest: questionDigest(id),
});

export function onAnswer(
  record: AttemptRecord,
  { answer: given, version, ifPreview }: AttemptMessage & { type: 'answer' },
  { now, fact }: Context,
): Decision<AttemptRecord> {
  const name = `"${record.id.instance}"`;
  const question = questionOf(taskOf({ id: record.id, version: record.version ?? version }, fact));
  if (!question) throw new Refusal('invalid', `${name} is not an approval or a callback.`);
  const { approvers } = question;
  if (approvers.length > 0 && ![given.by, ...given.groups].some((who) => approvers.includes(who)))
    throw new Refusal('forbidden', `${name} can be answered only by: ${approvers.join(', ')}.`);
  checkPreview(ifPreview, previewQuestion(record), `${name} has since been asked again`);
  const value = given.accept ? checkedValue(question, given, name) : undefined;
  const answer: Answer = { ...given, groups: [], value };
  if (record.answer && JSON.stringify(record.answer) === JSON.stringify(answer)) return { record };
  if (record.ending || record.answer) {
    throw new Refusal(
      'conflict',
      `${name} is no longer waiting. ${render(record.ending?.message ?? `${record.answer?.by} has answered it.`)}`,
    );
  }
  // A quick system can call back before the task has begun to wait.
  return record.phase === 'waiting'
    ? end({ ...record, answer }, question.verdictOn(answer), now)
    : { record: { ...record, answer } };
}

function checkedValue({ schema }: Question, { value }: Answer, name: string): Answer['value'] {
  if (!schema) {
    if (value === undefined) return undefined;
    throw new Refusal('invalid', `${name} takes no value with its answer. Leave it out, or declare a schema for it.`);
  }
  return refusingInvalid('value', `The answer does not suit ${name}.`, () =>
    checkOutput(schema, value === undefined ? {} : value),
  );
}

/** An answer's value is its task's output, and is stored once. */
export function outputOfAttempt({ output, answer }: AttemptRecord): AttemptRecord['output'] {
  return output === undefined ? answer?.value : output;
}
