import { hashOf } from '../../spec/hash';
import { FAILED_TASKS_NAMED } from '../alerts/announcements';
import { render, type Sentence, sentence } from '../sentence';
import { countsAsFailure } from './advance';
import type { Failure, RunRecord } from './record';
import { latestAttemptId, type OpenRun } from './run-scope';
import { type Instance, instanceId, isComposite } from './states/instance';
import { tearsDown } from './teardowns';

type RunFailure = Pick<RunRecord, 'error' | 'failure' | 'failedInstance'>;

/** Why a finished run failed, if it did. */
export function failureOf(run: OpenRun): RunFailure {
  const { record, states } = run;
  const isCause = (instance: Instance): boolean => {
    const { state, error, by } = states.get(instance);
    return state === 'failed' && (!isComposite(instance) || error !== undefined || by !== undefined);
  };
  if (record.stopping) {
    const { cause, message } = record.stopping;
    // Whoever stopped the run expects its tasks to fail, but not that something is left set up.
    const teardowns = states
      .find(({ state, by }) => state === 'failed' && by === undefined)
      .filter((instance) => tearsDown(instance) && isCause(instance));
    return blame(run, teardowns, sentence`${message} Its teardown `) ?? { error: message, failure: { cause } };
  }
  if (states.count(({ by }) => by === 'stop') > 0)
    return {
      error: 'Tasks that were cancelled have not been run. Clear the failures to finish it.',
      failure: { cause: 'cancelled' },
    };
  if (states.count((status) => countsAsFailure(status, true)) === 0) return {};
  const counts = (instance: Instance): boolean => countsAsFailure(states.get(instance), instance.node.spec.failsRun);
  const failing = states.graph.top.map((node) => ({ node, indices: [] })).filter(counts);
  const [blocked] = failing.map(instanceId);
  if (blocked === undefined) return {};
  return (
    blame(run, [...states.walk(failing)].filter(isCause)) ??
    blame(run, [...states.walk()].filter(isCause).slice(0, 1)) ?? {
      error: `"${blocked}" could not run, because of the state of its upstream tasks.`,
      failure: { cause: 'upstream' },
      failedInstance: blocked,
    }
  );
}

/** The ids of the tasks that failed by themselves, whose owners should hear of it. */
export function failedTasksOf({ states }: OpenRun): string[] {
  const failed = states.find(({ state, by }) => state === 'failed' && by !== 'stop');
  return [...new Set(failed.map(({ node }) => node.spec.id))].slice(0, FAILED_TASKS_NAMED);
}

/** Puts a run's failure down to the first of these instances, if there are any. */
function blame(run: OpenRun, [first, ...others]: readonly Instance[], opening: Sentence = ''): RunFailure | undefined {
  if (!first) return undefined;
  const instance = instanceId(first);
  const { message = '', ...failure } = failureOfInstance(run, first);
  const digest = hashOf(withoutParticulars(render(message))).slice(0, 12);
  const more = others.length > 0 ? ` ${others.length} more failed too.` : '';
  return {
    error: sentence`${opening}"${instance}" failed. ${message}${more}`,
    failure: { ...failure, instance, digest },
    failedInstance: instance,
  };
}

/** An error's text without the times and generated ids that differ whenever it happens. */
export function withoutParticulars(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\d[T ]|\d\d:\d\d:\d\d([.,]\d+)?|\b[\da-f]{8}[\da-f-]{8,}/g, '');
}

/** Why an instance failed, if it did. */
export function errorOf(run: OpenRun, instance: Instance): Sentence | undefined {
  const { state, error } = run.states.get(instance);
  return state === 'failed' ? failureOfInstance(run, instance).message : error;
}

function failureOfInstance(run: OpenRun, instance: Instance): Failure & { readonly message?: Sentence } {
  const { error, by, tries } = run.states.get(instance);
  if (error !== undefined) return { cause: 'input', message: error };
  if (by === 'mark') return { cause: 'marked', message: 'It was marked as failed.' };
  if (by === 'stop') return { cause: 'cancelled', message: run.record.stopping?.message ?? 'The run was stopped.' };
  if (isComposite(instance)) return { cause: 'upstream', message: 'A task inside it failed.' };
  const attempt = run.fact('attempt', latestAttemptId(run, instance));
  const { cause = 'internal', message } = attempt?.ending ?? {};
  return { cause, message, tryNumber: tries, exitCode: cause === 'exited' ? attempt?.exit?.exitCode : undefined };
}
