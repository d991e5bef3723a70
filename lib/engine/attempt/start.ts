import type { WorkSpec } from '../../spec/dag';
import { hashOf } from '../../spec/hash';
import { LIMITS } from '../../spec/limits';
import { merged } from '../../spec/merged';
import type { Context, Decision } from '../decision';
import { isWork, kindOf } from '../kinds/table';
import type { AttemptId } from '../launch';
import { askNext, type Claim, type Claims, placeInQueue } from '../limits/claims';
import type { PoolId } from '../limits/pool';
import type { RunRecord } from '../run/record';
import { takenBy } from '../run/results/handing-on';
import { itemName, type OpenRun, openRun, scopeOf } from '../run/run-scope';
import { parseInstance } from '../run/states/instance';
import { sentenceOf } from '../values/evaluate';
import { end, failure, stopped } from './ending';
import { putBackIfHeld } from './hold';
import { launch } from './launching';
import { type Attempt, type AttemptRecord, enter } from './record';
import { firstRequest } from './request/variables';
import { giveUpOf } from './sensor';
import { workOf } from './task';
import { beginWait } from './waiting';

/** Begins the wait or the work of a task, unless its run no longer wants this attempt. */
export function start(blank: Attempt<'created'>, retrying: boolean, context: Context): Decision<AttemptRecord> {
  const { fact, now } = context;
  const { id } = blank;
  const runRecord = fact('run', { dagId: id.dagId, runId: id.runId });
  if (!runRecord) return { record: undefined };
  const run = openRun(runRecord, fact);
  const instance = parseInstance(run.states.graph, id.instance);
  const status = instance && run.states.get(instance);
  if (!instance || status?.tries !== id.tryNumber || (status.state !== 'queued' && status.state !== 'deferred')) {
    return end(blank, stopped(runRecord.stopping?.cause ?? (status?.by === 'mark' ? 'marked' : 'cleared')), now);
  }
  const previous = retrying ? fact('attempt', { ...id, tryNumber: id.tryNumber - 1 }) : undefined;
  const record = merged(blank, {
    version: runRecord.version,
    retryState: previous?.next?.retryState ?? blank.retryState,
    itemName: itemName(run, instance),
    taken: takenBy(run, instance),
  });
  const task = instance.node.spec;
  try {
    if (!isWork(task)) return beginWait(record, task, { run: runRecord, scope: scopeOf(run, instance) }, context);
    const held = putBackIfHeld(record, context);
    if (held) return held;
    const giveUp = task.sensor && giveUpOf(task.sensor, record.retryState);
    if (giveUp && giveUp.at <= now) return end({ ...record, giveUp }, stopped('gave_up'), now);
    const routed = merged(record, { giveUp, route: kindOf(task).chooseRoute?.(task, runRecord, now) });
    const placed = workOf(routed, fact);
    const { request, blobs } = firstRequest(run, instance, routed, context);
    const place = placeOf(runRecord, placed, record);
    const claims = claimsFor(run, placed, id, place, context);
    const planned = merged(routed, { launch: { request, place, calls: 0 } });
    const decision: Decision<AttemptRecord> = claims
      ? { record: enter('awaitingSlots', { ...planned, claims }), effects: askNext(claims) }
      : launch(planned, context);
    return merged(decision, { blobs: [...blobs, ...(decision.blobs ?? [])] });
  } catch (error) {
    // The same values would fail the same way, so there is no retry.
    return end(record, failure('input', sentenceOf(error)), now);
  }
}

function placeOf(run: RunRecord, task: WorkSpec, { id, createdAt }: AttemptRecord): string {
  const priority = task.priority - (run.backfillId === undefined ? 0 : 2 * LIMITS.priority + 1);
  const inOrder = id.instance.replace(/\[(\d+)\]/g, (_, index: string) => `[${index.padStart(4, '0')}]`);
  // The end of a long name still orders a map's items, and the hash keeps it unique.
  return placeInQueue(priority, createdAt, `${inOrder.slice(-24)}/${hashOf(JSON.stringify(id)).slice(0, 12)}`);
}

function claimsFor(run: OpenRun, task: WorkSpec, id: AttemptId, place: string, context: Context): Claims | undefined {
  const { version, record } = run;
  const claim = (pool: PoolId, slots: number): Claim => ({
    pool,
    waiter: { place, holder: { kind: 'attempt', id }, slots, backfill: record.backfillId !== undefined || undefined },
  });
  const wanted: Claim[] = [];
  if (version.spec.maxActiveTasks !== undefined) wanted.push(claim({ scope: 'dagTasks', name: id.dagId }, 1));
  if (task.pool) wanted.push(claim({ scope: 'named', name: task.pool.pool }, task.pool.slots));
  const shared = kindOf(task).sharedPool?.(context.settings);
  if (shared) wanted.push(claim(shared, 1));
  return wanted.length > 0 ? { wanted, held: 0 } : undefined;
}
