import { type GetFact, gather } from '../../../engine/facts';
import type { RunId } from '../../../engine/launch';
import { isFollowed } from '../../../engine/run/data/inputs';
import type { RunRecord } from '../../../engine/run/record';
import { strandedIn } from '../../../engine/run/results/handing-on';
import { menderOf, mendersOf } from '../../../engine/run/results/triggered';
import { openRun } from '../../../engine/run/run-scope';
import { LIMITS } from '../../../spec/limits';
import type { Services } from '../../core/commit';
import type { Store } from '../../ports';
import { readDags } from '../../store/find';
import { keyOf, startingWith } from '../../store/keys';
import { LISTS } from '../../store/listings';
import { type IndexReader, pagesOf } from '../../store/paging';
import { recordsIn } from '../../store/stored';
import { breakCircles, type Needy } from './circles';
import { followDownstream, type Redone, RUNS_AT_ONCE, refreshOf, touches } from './downstream';
import { nameOf, type Planned, planRepair, type Reach } from './plan';

export interface RefreshRequest {
  /** Only this DAG's runs. By default, those of every DAG. */
  readonly dagId?: string;
}

interface StaleRun extends Needy {
  /** The run whose trigger would start a new one in its place. */
  readonly replacedBy?: RunId;
  readonly isStranded: boolean;
}

/** The runs that have stale results, by DAG and then by date. */
export function staleIndex(store: Store, dagId: string | undefined): IndexReader {
  return (range) => store.listIndex('byParent', LISTS.staleRuns, { ...range, ...(dagId && startingWith(`${dagId}/`)) });
}

/** Plans to rerun all that is stale, and all that doing so would make stale. */
export async function planRefresh(services: Services, { dagId }: RefreshRequest, allowed: Reach): Promise<Planned> {
  const { store } = services.ports;
  const reach: Reach = { ...allowed, sees: (dag) => dag.id === (dagId ?? dag.id) && allowed.sees(dag) };
  const ids: RunId[] = [];
  for await (const { items } of pagesOf((after) => staleIndex(store, dagId)({ after, limit: 500 }))) {
    const listed = items.map(({ summary }) => JSON.parse(summary) as RunId);
    const dags = await readDags(
      store,
      listed.map((run) => run.dagId),
    );
    for (const { dagId, runId } of listed) {
      const dag = dags.get(dagId);
      if (dag && !dag.retired && reach.mayChange(dag)) ids.push({ dagId, runId });
    }
    if (ids.length > LIMITS.refreshRuns) break;
  }
  const keys = ids.slice(0, LIMITS.refreshRuns).map((id) => keyOf({ kind: 'run', id }));
  // The index can lag behind.
  const runs = recordsIn<'run'>(keys.length > 0 ? await store.getMany(keys) : []).filter(({ stale }) => stale);
  const stale: StaleRun[] = [];
  // A few at a time, since each may read a month of partitions.
  for (let from = 0; from < runs.length; from += RUNS_AT_ONCE) {
    const some = runs.slice(from, from + RUNS_AT_ONCE);
    stale.push(...(await services.factLoader.withFacts((fact) => gather(some, (run) => readStale(run, fact)))));
  }
  const names = new Set(runs.map(({ id }) => nameOf(id)));
  const replaced = stale.filter(({ replacedBy }) => replacedBy && names.has(nameOf(replacedBy)));
  const stranded = stale.filter(({ isStranded }) => isStranded);
  const leftOut = new Set([...replaced, ...stranded].map(({ run }) => nameOf(run.id)));
  const isTaken = ({ run }: Redone): boolean => !leftOut.has(nameOf(run.id));
  const first = breakCircles(stale.filter(isTaken));
  const { candidates, blocked, more } = await followDownstream(services, first, reach, { toLaterDates: true });
  for (const { run } of stranded) blocked.add(nameOf(run.id));
  return planRepair(candidates.filter(isTaken), {
    blocked: blocked.size,
    more: more || ids.length > LIMITS.refreshRuns || first.some(({ clear }) => clear !== 'stale'),
  });
}

function readStale(run: RunRecord, fact: GetFact): StaleRun {
  const open = openRun(run, fact);
  const redone = refreshOf(open);
  const inputs = (run.inputs ?? []).filter((input) => input.stale && isFollowed(input, fact));
  const menders = new Map(inputs.map((input) => [input, mendersOf(run, input, fact)]));
  const replacedBy = run.staleParent && menderOf(run.id, fact);
  const needs = replacedBy && redone.tasks.length === 0 ? [replacedBy] : [...menders.values()].flat();
  return { ...redone, needs, open, menders, replacedBy, isStranded: touches(redone.instances, strandedIn(open)) };
}
