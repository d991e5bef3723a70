import type { Pause } from '../dag/record';
import type { Context, Decision, Effect } from '../decision';
import type { GetFact } from '../facts';
import { askNext, awaitedClaim, type Claim, type Claims, placeInQueue, releaseAll } from '../limits/claims';
import type { PoolId } from '../limits/pool';
import type { RunRecord } from './record';
import type { InstanceStates } from './states/instance-states';
import type { InstanceStatus } from './states/instance-status';

function claim(record: RunRecord, pool: PoolId, priority: number, time: number, { entropy }: Context): Claim {
  const { id, type, sequence, backfillId, repairId } = record;
  // Each request has a place of its own, so that the release of an earlier one cannot take it away.
  const place = placeInQueue(priority, time, `${id.dagId}/${id.runId}/${entropy.slice(0, 8)}`);
  // A run that asks again has been repaired, or was under way already, and a pause holds only new runs.
  const manual = type === 'manual' || sequence > 0 || repairId !== undefined || undefined;
  return {
    pool,
    waiter: { place, holder: { kind: 'run', id }, slots: 1, manual, backfill: backfillId !== undefined || undefined },
  };
}

/** Only runs that their DAG has admitted join this queue, so one DAG's backlog cannot crowd out another's. */
function overallClaims(record: RunRecord, context: Context): Claim[] {
  if (record.immediate || context.settings.maxActiveRuns === undefined) return [];
  const priority = (record.backfillId ?? record.repairId) === undefined ? 0 : -1;
  return [claim(record, { scope: 'allRuns', name: 'all' }, priority, context.now, context)];
}

export function claimsFor(record: RunRecord, context: Context): Claims {
  const { id, type, sequence, immediate, backfillId, logicalDate } = record;
  const priority = type === 'manual' || sequence > 0 ? 1 : 0;
  // A backfill has a limit of its own.
  const own =
    immediate || backfillId !== undefined
      ? []
      : [claim(record, { scope: 'dagRuns', name: id.dagId }, priority, logicalDate, context)];
  return { wanted: [...own, ...overallClaims(record, context)], held: 0 };
}

/** The pause that keeps a queued run from starting, if there is one. No pause keeps a manual run or a backfill's. */
export function pauseOfQueued({ id, state, stopping, claims }: RunRecord, fact: GetFact): Pause | undefined {
  const heedsPause = claims?.wanted.some(({ pool, waiter }) => pool.scope === 'dagRuns' && !waiter.manual);
  return state === 'queued' && !stopping && heedsPause ? fact('dag', id.dagId)?.pause : undefined;
}

/** Gives back every slot and joins its DAG's queue again. That queue waits out a pause without holding up other DAGs. */
export function requeue(record: RunRecord, context: Context): Decision<RunRecord> {
  const claims = claimsFor(record, context);
  return { record: { ...record, claims }, effects: [...releaseAll(record.claims), ...askNext(claims)] };
}

function isUnderWay({ inFlight, state }: InstanceStatus): boolean {
  return inFlight === true || state === 'scheduled' || state === 'up_for_retry' || state === 'up_for_reschedule';
}

export function waitsOnlyForPast(states: InstanceStates): boolean {
  return states.count(({ waitsForPast }) => waitsForPast === true) > 0 && states.count(isUnderWay) === 0;
}

/**
 * A run holds its place under the overall limit only while it has containers to run now. Otherwise runs that wait, for
 * other DAGs, a sensor's next check, a retry or a resume, could take every place and keep out the runs that they need.
 */
export function reviewOverallClaim(
  record: RunRecord,
  states: InstanceStates,
  held: boolean,
  context: Context,
): { claims: Claims | undefined; effects: Effect[] } {
  const { claims } = record;
  if (!claims) return { claims, effects: [] };
  const overall = claims.wanted.filter(({ pool }) => pool.scope === 'allRuns');
  const hasWork =
    states.count(
      ({ inFlight, state, deferrable }) => !deferrable && (inFlight === true || (state === 'scheduled' && !held)),
    ) > 0;
  if (overall.length > 0 && !hasWork) {
    const wanted = claims.wanted.slice(0, -1);
    return {
      claims: { wanted, held: Math.min(claims.held, wanted.length) },
      effects: releaseAll({ wanted: overall, held: 0 }),
    };
  }
  const needed = overall.length === 0 && hasWork && !record.stopping ? overallClaims(record, context) : [];
  if (needed.length === 0) return { claims, effects: [] };
  const asking = { wanted: [...claims.wanted, ...needed], held: claims.held };
  return { claims: asking, effects: askNext(asking) };
}

/** Whether a pause holds its tasks. The teardowns of a run that is stopping go ahead. */
export function isHeld({ id, immediate, stopping }: RunRecord, { fact }: Pick<Context, 'fact'>): boolean {
  return !immediate && !stopping && fact('dag', id.dagId)?.pause?.holdsTasks === true;
}

/** Stops the attempts that are still queued, so that a paused DAG keeps no slot or place from the others. */
export function recallQueued(states: InstanceStates): void {
  for (const instance of states.find(({ state, stop }) => state === 'queued' && !stop))
    states.set(instance, { ...states.get(instance), stop: 'held' });
}

/** A run that is stopping needs no admission: its teardowns must not wait behind other runs. */
export function isAdmitted({ stopping, claims }: RunRecord): boolean {
  return stopping !== undefined || (claims !== undefined && !awaitedClaim(claims));
}
