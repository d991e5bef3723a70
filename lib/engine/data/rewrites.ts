import { holds, needsPartitions, updatesIn } from '../../spec/assets';
import type { Instant } from '../../spec/dag';
import type { DagRecord } from '../dag/record';
import type { GetFact } from '../facts';
import type { RunId } from '../launch';
import { isSameRun } from '../repair';
import type { RunRecord } from '../run/record';
import { slotRunId } from '../run-id';
import { isFresh, slotsAwaitAssets } from './updates';

// A run that any update of an asset will do for leaves no subscription, so that it costs nothing until the writer is
// redone. It is then found by the time of the writer's first success.

/** An update from a task that had succeeded before in the same run. */
export interface Rewrite {
  readonly asset: string;
  readonly by: RunId;
  readonly firstAt: Instant;
  readonly at: Instant;
}

const LOOK_BACK = 100;

/** Whether each run does the work of its own date. Otherwise a run sees its assets as they are, and replaces the last. */
export function isDated(dag: DagRecord): boolean {
  return slotsAwaitAssets(dag) || needsPartitions(dag);
}

/** The run of a DAG that is left on the result from before a rewrite. `all` are those that reach it together. */
export function userOf(
  dag: DagRecord,
  { asset, by, firstAt, at }: Rewrite,
  fact: GetFact,
  all: readonly Pick<Rewrite, 'asset' | 'at'>[] = [{ asset, at }],
): RunRecord | undefined {
  if (!dag.assets || dag.retired || !updatesIn(dag.assets).includes(asset)) return undefined;
  const isOnItsWay = (name: string): boolean => {
    const heardAt = dag.assetStates?.find((state) => state.asset === name)?.at ?? -Infinity;
    return all.some((one) => one.asset === name && one.at > heardAt);
  };
  const willBeFresh = (name: string): boolean => isFresh(dag, name) || isOnItsWay(name);
  if (!isDated(dag) && (!willBeFresh(asset) || holds(dag.assets, willBeFresh))) return undefined;
  const run = isDated(dag) ? firstSince(dag, firstAt, fact) : latestBefore(dag.id, at, fact);
  if (!run || run.expiring || isSameRun(run.id, by) || usedAt(run) < firstAt) return undefined;
  // One that has started, or started again, since the rewrite has the new result.
  return Math.max(run.startedAt ?? Infinity, run.reopenedAt ?? -Infinity) < at ? run : undefined;
}

const usedAt = ({ updatesUsedAt, createdAt }: RunRecord): Instant => updatesUsedAt ?? createdAt;

function latestBefore(dagId: string, time: Instant, fact: GetFact): RunRecord | undefined {
  return fact('runBefore', { dagId, runId: slotRunId(time) });
}

/** A run may have waited for its assets, and so have an earlier date than they. */
function firstSince(dag: DagRecord, time: Instant, fact: GetFact): RunRecord | undefined {
  const dagId = dag.id;
  const usesUpdates = ({ type, awaiting }: RunRecord): boolean =>
    (type === 'scheduled' || type === 'asset') && !awaiting;
  const runs = [...fact('runsAfter', { dagId, runId: slotRunId(time - 1) })];
  let run = latestBefore(dagId, time, fact);
  for (let looked = 0; run && looked < LOOK_BACK && !(usesUpdates(run) && usedAt(run) < time); looked++) {
    runs.unshift(run);
    run = latestBefore(dagId, run.logicalDate, fact);
  }
  // An update from before the DAG was deployed went to none of its runs.
  if (!run && time < (dag.versions.at(-1)?.at ?? 0) && time < dag.scheduledSince) return undefined;
  return runs.filter((one) => usesUpdates(one) && usedAt(one) >= time).sort((a, b) => usedAt(a) - usedAt(b))[0];
}
