import type { DagRecord } from '../../../engine/dag/record';
import { producersOf } from '../../../engine/data/coverage';
import { type GetFact, gather } from '../../../engine/facts';
import { followedIn } from '../../../spec/assets';

export type Sees = (dag: DagRecord) => boolean;

export interface Writer {
  readonly dag: DagRecord;
  readonly tasks: readonly string[];
}

/** The DAGs that write an asset and that the caller may see. Those with a schedule come first. */
export function writersOf(asset: string, sees: Sees, fact: GetFact): Writer[] {
  const producers = producersOf(asset, fact) ?? [];
  const dags = gather([...new Set(producers.map(({ dagId }) => dagId))], (dagId) => fact('dag', dagId) ?? []).flat();
  return dags
    .filter((dag) => !dag.retired && sees(dag))
    .map((dag) => ({ dag, tasks: producers.flatMap(({ dagId, task }) => (dagId === dag.id && task) || []) }))
    .sort((a, b) => Number(!a.dag.schedule) - Number(!b.dag.schedule));
}

/** The DAG whose schedule cuts an asset into partitions. A writer that follows another asset takes its cuts from there. */
export function pacerOf(asset: string, sees: Sees, fact: GetFact): DagRecord | undefined {
  const assets = new Set([asset]);
  for (const name of assets) {
    for (const { dag } of writersOf(name, sees, fact)) {
      if (dag.schedule) return dag;
      for (const followed of followedIn(dag.assets)) assets.add(followed);
    }
  }
  return undefined;
}
