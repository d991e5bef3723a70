import type { WorkSpec } from '../../../spec/dag';
import { partsOf } from '../../../spec/values/expression';
import type { Context, Decision } from '../../decision';
import { kindOf } from '../../kinds/table';
import { checkDependencies } from '../../run/dependencies';
import { type OpenRun, openRun } from '../../run/run-scope';
import { type Instance, isItem, parseInstance } from '../../run/states/instance';
import { sentenceOf } from '../../values/evaluate';
import { end, failure } from '../ending';
import { putBack } from '../hold';
import type { AttemptRecord, Draft } from '../record';
import { workOf } from '../task';
import { type Prepared, prepareContainer } from './container';
import { prepareFunction } from './function';

// A variable can change while its task waits. So a task that reads one waits with a request that has no values, which
// is enough to queue by, and gets the real one as it launches.

function readsVariables(task: WorkSpec): boolean {
  return kindOf(task)
    .inputs(task)
    .some((value) => [...partsOf(value)].some(({ op }) => op === 'variable'));
}

function prepareWork(run: OpenRun, instance: Instance, task: WorkSpec, record: Draft, entropy: string): Prepared {
  return task.type !== 'container'
    ? prepareFunction(run, instance, task, record.id, entropy)
    : prepareContainer(run, instance, task, record.id, record.retryState, entropy);
}

/** The request that a new attempt waits with. */
export function firstRequest(run: OpenRun, instance: Instance, record: Draft, context: Context): Prepared {
  const task = workOf(record, context.fact);
  const known = readsVariables(task) ? kindOf(task).withoutInputs(task) : task;
  return prepareWork(run, instance, known, record, context.entropy);
}

/** Goes on with a request that holds the variables as they are now. No earlier call may have started anything. */
export function withCurrentVariables(
  record: Draft<'launch'>,
  context: Context,
  proceed: (record: Draft<'launch'>) => Decision<AttemptRecord>,
): Decision<AttemptRecord> {
  const { fact, entropy, now } = context;
  const task = workOf(record, fact);
  if (!readsVariables(task)) return proceed(record);
  const runRecord = fact('run', { dagId: record.id.dagId, runId: record.id.runId });
  const run = runRecord?.version === record.version ? runRecord && openRun(runRecord, fact) : undefined;
  const instance = run && parseInstance(run.states.graph, record.id.instance);
  if (!run || !instance) return putBack(record, 'its run was moved to another version while it waited', context);
  let prepared: Prepared;
  try {
    // Once Spot has had no capacity, it stays on demand.
    const { request } = record.launch;
    const placed = request.runner === 'function' ? task : { ...task, spot: request.spot };
    prepared = prepareWork(run, instance, placed, record, entropy);
  } catch (error) {
    const message = sentenceOf(error);
    if (!isItem(instance) && checkDependencies(instance, run.states) !== 'run')
      return putBack(record, 'a task before it was repaired while it waited', context);
    // The request with no values is dropped, so that nobody takes it for what the task was given.
    const { record: ended, effects } = end(record, failure('input', message), now);
    return { record: ended && { ...ended, launch: undefined }, effects };
  }
  return { ...proceed({ ...record, launch: { ...record.launch, request: prepared.request } }), blobs: prepared.blobs };
}
