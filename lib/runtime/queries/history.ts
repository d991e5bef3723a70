import type { AttemptRecord } from '../../engine/attempt/record';
import { gather } from '../../engine/facts';
import { type ContainerLife, lifeOf } from '../../engine/fleet/record';
import type { RunId } from '../../engine/launch';
import { staleIn } from '../../engine/run/data/stale';
import { graphOf } from '../../engine/run/graph';
import { openRun } from '../../engine/run/run-scope';
import { shownState } from '../../engine/run/states/instance-status';
import type { TaskSpec } from '../../spec/dag';
import { iso } from '../../spec/time';
import type { Services } from '../core/commit';
import type { Page, Range } from '../ports';
import { findDag, findRun } from '../store/find';
import { ATTEMPTS, CONTAINERS, fleetsOf, partsOf, runsOf, startingWith } from '../store/keys';
import { listedRun } from '../store/listings';
import { allItems, fillPage, type PageRequest } from '../store/paging';
import { recordIn, recordsIn, valueIn } from '../store/stored';
import type { AttemptSpan, Grid, WarmContainer } from '../views/history';
import { attemptProgress } from './run-views';

function spanOf(attempt: AttemptRecord): AttemptSpan {
  if (attempt.job) return attemptProgress(attempt);
  const request = attempt.launch?.request;
  if (request?.runner === 'function') return { ...attemptProgress(attempt), isFunction: true };
  const { size, spot } = request ?? {};
  return { ...attemptProgress(attempt), cpu: size?.cpu, memoryMiB: size?.memoryMiB, spot };
}

function containerView({ handle, launchedAt, endedAt, cpu, memoryMiB }: ContainerLife): WarmContainer {
  return {
    container: handle,
    launchedAt: iso(launchedAt),
    endedAt: endedAt === undefined ? undefined : iso(endedAt),
    cpu,
    memoryMiB,
  };
}

/** Many runs or attempts at a glance. Each is one range of the table, and carries no outputs or commands. */
export function createHistory({ ports: { store }, factLoader }: Services) {
  return {
    async grid(dagId: string, page: PageRequest): Promise<Grid> {
      const read = (range: Range) => store.list(runsOf(dagId), { ...range, reverse: true });
      const [dag, { items, next }] = await Promise.all([findDag(store, dagId), fillPage(page, read, recordIn<'run'>)]);
      return factLoader.withFacts((fact) => {
        const opened = gather(items, (record) => openRun(record, fact));
        const rows = new Map<string, TaskSpec>();
        const graphs = new Set([
          graphOf(fact('version', dag.version).spec),
          ...opened.map(({ states }) => states.graph),
        ]);
        for (const graph of graphs)
          for (const { spec } of graph.outsideMaps) if (!rows.has(spec.id)) rows.set(spec.id, spec);
        const runs = opened.map(({ record, states }) => {
          const { error: _error, failure: _failure, ...summary } = listedRun(record);
          const shown = [...rows.keys()].map((id) => {
            const node = states.graph.byId.get(id);
            return node?.depth === 0 ? shownState(states.get({ node, indices: [] })) : null;
          });
          const stale = record.stale && staleIn({ record, states });
          const staleRows = stale && [...rows.keys()].flatMap((id, row) => (stale.has(id) ? row : []));
          return {
            ...summary,
            timezone: record.timezone ?? dag.timezone,
            version: record.version,
            states: shown,
            staleRows,
          };
        });
        return {
          tasks: [...rows.values()].map(({ id, group, sections, map }) => ({
            id,
            group,
            sections,
            mapped: map !== undefined,
          })),
          runs,
          next,
        };
      });
    },

    /** Every attempt of a run, by instance and try. */
    async timeline(id: RunId, page: PageRequest): Promise<Page<AttemptSpan>> {
      await findRun(store, id);
      const read = (range: Range) => store.list(partsOf(id), { ...range, ...startingWith(ATTEMPTS) });
      const { items, next } = await fillPage(page, read, recordIn<'attempt'>);
      return { items: items.map(spanOf), next };
    },

    async warmContainers(id: RunId, page: PageRequest): Promise<Page<WarmContainer>> {
      await findRun(store, id);
      // A container has its row before its fleet forgets it, so reading in this order misses none.
      const present = recordsIn<'fleet'>(await allItems(store, fleetsOf(id))).flatMap(({ containers, shape }) =>
        containers.map((container) => ({ sort: CONTAINERS + container.token, life: lifeOf(container, shape) })),
      );
      const read = async ({ after = '', ...range }: Range) => {
        const { items, next } = await store.list(partsOf(id), {
          ...range,
          ...(after && { after }),
          ...startingWith(CONTAINERS),
        });
        const past = items.map((row) => ({ sort: row.sort, life: valueIn<ContainerLife>(row) }));
        const among = present.filter(({ sort }) => sort > after && (next === undefined || sort <= next));
        const all = new Map([...among, ...past].map((one) => [one.sort, one]));
        return { items: [...all.values()].sort((a, b) => (a.sort < b.sort ? -1 : 1)), next };
      };
      return fillPage(page, read, ({ life }) => life && containerView(life));
    },
  };
}
