import { gather } from '../../../engine/facts';
import type { RunId } from '../../../engine/launch';
import { isFollowed, readInput } from '../../../engine/run/data/inputs';
import { toRefresh } from '../../../engine/run/data/stale';
import { openRun } from '../../../engine/run/run-scope';
import { LIMITS } from '../../../spec/limits';
import type { DagVisibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import type { Store } from '../../ports';
import { readDags } from '../../store/find';
import { keyOf, startingWith } from '../../store/keys';
import { LISTS } from '../../store/listings';
import { type IndexReader, pagesOf } from '../../store/paging';
import { recordsIn } from '../../store/stored';
import { type Candidate, type Planned, planRepair } from './plan';

export interface RefreshRequest {
  /** Only this DAG's runs. By default, those of every DAG. */
  readonly dagId?: string;
}

/** The runs that have stale results, by DAG and then by date. */
export function staleIndex(store: Store, dagId: string | undefined): IndexReader {
  return (range) => store.listIndex('byParent', LISTS.staleRuns, { ...range, ...(dagId && startingWith(`${dagId}/`)) });
}

/** Plans to rerun all that is stale in the DAGs that `mayClear` allows. */
export async function planRefresh(
  { ports: { store }, factLoader }: Services,
  { dagId }: RefreshRequest,
  mayClear: DagVisibility | undefined,
): Promise<Planned> {
  const ids: RunId[] = [];
  for await (const { items } of pagesOf((after) => staleIndex(store, dagId)({ after, limit: 500 }))) {
    const listed = items.map(({ summary }) => JSON.parse(summary) as RunId);
    const dags = await readDags(
      store,
      listed.map((run) => run.dagId),
    );
    for (const { dagId, runId } of listed) {
      const dag = dags.get(dagId);
      if (dag && !dag.retired && (mayClear?.(dag.access) ?? true)) ids.push({ dagId, runId });
    }
    if (ids.length > LIMITS.refreshRuns) break;
  }
  const keys = ids.slice(0, LIMITS.refreshRuns).map((id) => keyOf({ kind: 'run', id }));
  // The index can lag behind.
  const runs = recordsIn<'run'>(keys.length > 0 ? await store.getMany(keys) : []).filter(({ stale }) => stale);
  const candidates: Candidate[] = [];
  // A few at a time, since each may read a month of partitions.
  for (let from = 0; from < runs.length; from += 25) {
    const some = await factLoader.withFacts((fact) =>
      gather(runs.slice(from, from + 25), (run): Candidate => {
        const open = openRun(run, fact);
        const inputs = (run.inputs ?? []).filter((input) => input.stale && isFollowed(input, fact));
        return {
          run,
          spec: open.version.spec,
          clear: 'stale',
          tasks: toRefresh(open),
          needs: inputs.flatMap((input) => readInput(input, fact).staleParts.map((part) => part.run)),
          follows: [],
        };
      }),
    );
    candidates.push(...some);
  }
  return planRepair(candidates, { more: ids.length > LIMITS.refreshRuns });
}
