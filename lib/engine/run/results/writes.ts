import { ancestryThrough } from '../../ancestry';
import { intervalOf } from '../../data/interval';
import type { AssetUpdate } from '../../data/updates';
import { isPartial, standsForItsDates } from '../../date-runs';
import { type Context, type Effect, send } from '../../decision';
import type { Graph, Node } from '../graph';
import type { RunRecord } from '../record';
import type { OpenRun } from '../run-scope';
import type { Instance } from '../states/instance';
import { firstSuccessOf } from './rewritten';

// Each writer's success updates its assets. But where several tasks of a run write one asset, each makes only a share
// of the partition, which must wait for the rest.

/** A partition that this task has written its share of. */
export interface Unfinished {
  readonly asset: string;
  readonly task: string;
}

const writersByGraph = new WeakMap<Graph, ReadonlyMap<string, readonly Node[]>>();

function writersOf(asset: string, graph: Graph): readonly Node[] {
  if (!writersByGraph.has(graph)) {
    const writers = new Map<string, Node[]>();
    for (const node of graph.byId.values())
      for (const name of node.spec.writes ?? []) writers.set(name, [...(writers.get(name) ?? []), node]);
    writersByGraph.set(graph, writers);
  }
  return writersByGraph.get(graph)?.get(asset) ?? [];
}

/** A run can succeed although a writer has failed, as when another writer is its fallback. */
function isWritten(asset: string, { record, states }: OpenRun): boolean {
  if (record.state === 'success' && !isPartial(record)) return true;
  return writersOf(asset, states.graph).every((node) => {
    const { state, by } = states.get({ node, indices: [] });
    return (state === 'success' || state === 'skipped') && by !== 'omitted' && by !== 'stop';
  });
}

function updateBy(task: string, key: string, { record, version }: OpenRun, { now, entropy }: Context): AssetUpdate {
  const { start, end } = intervalOf(record, version.spec);
  return {
    id: `${entropy.slice(0, 12)}${key}`,
    at: now,
    by: { run: record.id, task },
    ancestry: ancestryThrough(record),
    dates: { logicalDate: record.logicalDate, intervalStart: start, intervalEnd: end },
  };
}

/** Updates the assets of the writers that have just succeeded, and writes the partitions that have become whole. */
export function writeAssets(
  run: OpenRun,
  writers: readonly Instance[],
  context: Context,
): { record: RunRecord; effects: Effect[] } {
  const { record, version } = run;
  if (writers.length === 0 && !record.unfinished) return { record, effects: [] };
  const unfinished = new Map(record.unfinished?.map(({ asset, task }) => [asset, task]));
  const effects: Effect[] = [];
  for (const { node } of writers) {
    const { id, writes = [] } = node.spec;
    const jointIn = writes.length > 1 ? record.version : undefined;
    const wasRepaired = record.requests !== undefined || record.reopenedAt !== undefined;
    const firstAt = wasRepaired ? firstSuccessOf(run, node, 1) : undefined;
    for (const asset of writes) {
      const isShare = standsForItsDates(record) && !isWritten(asset, run);
      if (isShare) unfinished.set(asset, id);
      else unfinished.delete(asset);
      const early = isShare || !standsForItsDates(record) || undefined;
      const update = { ...updateBy(id, String(node.order), run, context), jointIn, early, firstAt };
      effects.push(send('asset', asset, { type: 'update', update }));
    }
  }
  // The last writer may have been skipped, which is no update.
  for (const [asset, task] of unfinished) {
    if (!isWritten(asset, run)) continue;
    unfinished.delete(asset);
    const update = updateBy(task, 'rest', run, context);
    effects.push(
      send('partition', { asset, ...intervalOf(record, version.spec) }, { type: 'written', update, tell: 'all' }),
    );
  }
  const left = [...unfinished].map(([asset, task]) => ({ asset, task }));
  return { record: { ...record, unfinished: left.length > 0 ? left : undefined }, effects };
}
