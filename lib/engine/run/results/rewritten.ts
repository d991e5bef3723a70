import { updatesIn } from '../../../spec/assets';
import type { Instant } from '../../../spec/dag';
import { type Rewrite, userOf } from '../../data/rewrites';
import type { Effect } from '../../decision';
import { gather } from '../../facts';
import { instancesBehind } from '../data/inputs';
import { readersOf, reviewPartitions, withMarks } from '../data/stale';
import type { Node } from '../graph';
import type { RunRecord } from '../record';
import { latestAttemptId, type OpenRun } from '../run-scope';
import { instanceId } from '../states/instance';

// A run's part in the rewrite of an asset that is named plainly: as its writer, and as the run that had used it.

const MOST_TRIES_READ = 100;

/** When a writer first succeeded, if that was before its latest `ignored` tries. */
export function firstSuccessOf(run: OpenRun, node: Node, ignored: number): Instant | undefined {
  const ids = instancesBehind(node, run.states).flatMap((instance) => {
    const latest = latestAttemptId(run, instance);
    const length = Math.min(latest.tryNumber - ignored, MOST_TRIES_READ);
    return Array.from({ length }, (_, at) => ({ ...latest, tryNumber: at + 1 }));
  });
  const endings = gather(ids.slice(0, MOST_TRIES_READ), (id) => ({ id, ending: run.fact('attempt', id)?.ending }));
  const successes = endings.flatMap(({ id, ending }) => (ending?.outcome === 'success' ? { ...id, ...ending } : []));
  // A map or a group has succeeded once the last of its parts has.
  const firsts = [...new Map(successes.reverse().map(({ instance, at }) => [instance, at])).values()];
  return firsts.length > 0 ? Math.max(...firsts) : undefined;
}

/** Marks the tasks that used these assets, if this run is still the one that is left on their earlier results. */
export function markRewritten({ record, states, fact }: OpenRun, rewrites: readonly Rewrite[]): RunRecord {
  const dag = rewrites.length > 0 ? fact('dag', record.id.dagId) : undefined;
  const used = rewrites.filter((one) => dag && userOf(dag, one, fact, rewrites)?.id.runId === record.id.runId);
  return withMarks(
    record,
    states,
    used.flatMap(({ asset }) => readersOf(asset, states)),
  );
}

/** A later run has taken the new updates. To refresh this one as well would do the work twice. */
export function onReplaced(run: OpenRun): { record: RunRecord; effects: Effect[] } {
  const { record, states, version } = run;
  const lifted = updatesIn(version.spec.assets).flatMap((asset) => readersOf(asset, states).map(instanceId));
  const marks = record.staleMarks?.filter((id) => !lifted.includes(id));
  return { record: { ...record, staleMarks: marks?.length ? marks : undefined }, effects: reviewPartitions(run) };
}
