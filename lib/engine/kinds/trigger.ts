import type { TriggerSpec } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { hashOf } from '../../spec/hash';
import { earliest } from '../../spec/time';
import { excerpt, isObject, type Json } from '../../spec/values/json';
import { ancestryThrough, loopError } from '../ancestry';
import type { DagRecord } from '../dag/record';
import { send, wake } from '../decision';
import type { GetFact } from '../facts';
import { datesOf } from '../intervals';
import type { AttemptId } from '../launch';
import { runParams } from '../params';
import type { NewRun } from '../run/record';
import { extraRunId, logicalDateOf } from '../run-id';
import { evaluate } from '../values/evaluate';
import { WATCH_INTERVAL } from '../watchers';
import type { WaitKind } from './kind';
import { checkRuns, fail, targetOf } from './other-dag';

/** Starts a run of another DAG, or rejoins the one that an earlier try started, and may wait for it to end. */
export const trigger: WaitKind<TriggerSpec> = {
  mode: 'wait',
  hasOutput: () => true,
  begin(task, { id }, context) {
    const { run, scope, now, fact, entropy } = context;
    const { target, date, until } = targetOf(task, context);
    if (!target) return fail('input', { code: 'noDag', dagId: task.dag });
    const ancestry = ancestryThrough(run);
    const loop = loopError(ancestry, target.id);
    if (loop) return fail('input', loop);
    const given = task.arguments ? evaluate(task.arguments, scope) : {};
    const params = checkedParams(target, given, fact);
    if (typeof params === 'string') return fail('input', { code: 'verbatim', text: params, dagIds: [target.id] });
    const asked = hashOf(JSON.stringify([target.id, date, given])).slice(0, 12);
    const rejoined = childToRejoin(id, asked, target, fact);
    const startedAt = (date === undefined ? logicalDateOf(rejoined ?? '') : undefined) ?? now;
    // Creating a run is safe to repeat, and the earlier try may not have got that far.
    const child: NewRun = {
      // Airflow's operator, unlike its API, infers the interval from when it runs, whatever date it gives.
      ...datesOf(target, date, startedAt, startedAt),
      type: 'triggered',
      version: target.version,
      ...params,
      triggeredBy: [{ code: 'triggeredBy', dagId: id.dagId, runId: id.runId, instance: id.instance }],
      ancestry,
    };
    const runId = rejoined ?? extraRunId('triggered', child.logicalDate, hashOf(entropy));
    const who = { kind: 'attempt', id } as const;
    const watcher = task.wait ? { who } : undefined;
    const create = send('run', { dagId: target.id, runId }, { type: 'create', run: child, watcher });
    const started = { asked, output: { runId }, effects: [create] };
    if (!task.wait) {
      const message = [{ code: rejoined === undefined ? 'started' : 'rejoined', dagId: target.id, runId }] as const;
      return { ...started, verdict: { outcome: 'success', cause: 'other_dag', message } };
    }
    const effects = rejoined === undefined ? [create] : [create, wake(who)];
    return { ...started, effects, waiting: { until, runId }, lookAt: earliest(until, now + WATCH_INTERVAL) };
  },
  check(task, attempt, context) {
    const child = context.fact('run', { dagId: task.dag, runId: attempt.waiting.runId ?? '' });
    return checkRuns({ ...task, onFailure: task.onFailure ?? 'fail' }, child ? [child] : [], attempt, context);
  },
  why: ({ dag }, { runId = '', until }) => ({
    blocker: 'other_dag',
    see: { dagId: dag, runId },
    message: [{ code: 'awaitsRun', dagId: dag, runId, until }],
  }),
};

/** The parameters with their defaults filled in, or what is wrong with them. */
function checkedParams(target: DagRecord, given: Json, fact: GetFact): ReturnType<typeof runParams> | string {
  if (!isObject(given)) return `The parameters for DAG "${target.id}" must be an object, and are ${excerpt(given)}.`;
  try {
    return runParams(fact('version', target.version).spec, given);
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** The run that the last try asked for in the same words, if it is still going, or has succeeded since that try failed. */
function childToRejoin(id: AttemptId, asked: string, target: DagRecord, fact: GetFact): string | undefined {
  for (let tryNumber = id.tryNumber - 1; tryNumber > 0; tryNumber--) {
    const earlier = fact('attempt', { ...id, tryNumber });
    const runId = isObject(earlier?.output) ? earlier.output.runId : undefined;
    if (!earlier || typeof runId !== 'string') continue;
    if ((earlier.asked ?? asked) !== asked) return undefined;
    const child = fact('run', { dagId: target.id, runId });
    if (!child) {
      const isExpired = (logicalDateOf(runId) ?? 0) < (target.expiredBefore ?? -Infinity);
      return earlier.asked === undefined || isExpired ? undefined : runId;
    }
    if (child.stopping || child.expiring || child.state === 'failed') return undefined;
    return child.state === 'success' && earlier.ending?.outcome === 'success' ? undefined : runId;
  }
  return undefined;
}
