import { gather } from '../../engine/facts';
import type { AttemptId, RunId } from '../../engine/launch';
import { staleIn } from '../../engine/run/data/stale';
import { openRun } from '../../engine/run/run-scope';
import { shownState } from '../../engine/run/states/instance-status';
import type { TaskState } from '../../engine/states';
import { assetsIn } from '../../spec/assets';
import type { DagAccess } from '../../spec/roles';
import { iso } from '../../spec/time';
import { unknownCursor } from '../access/cursors';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import { readLog } from '../core/read-log';
import type { LogRange, Page } from '../ports';
import { findDag, findInstance, findRun, noSuchRun } from '../store/find';
import { attemptsOf, keyOf, partsOf, STACKS, startingWith } from '../store/keys';
import { dagSummary, isoIf } from '../store/listings';
import { allItems, fillPage, limitOf, type PageRequest } from '../store/paging';
import { recordIn } from '../store/stored';
import type { AttemptView, LogView, OutputView } from '../views/attempts';
import type { DagView } from '../views/dags';
import type { InstanceView, RunResult, RunView } from '../views/runs';
import { outputIfSmall, readOutput, wholeOutput } from './outputs';
import { attemptView, instanceView, runResult, runView, taskNode } from './run-views';

export function createDetails(services: Services, visibility: Visibility) {
  const { factLoader } = services;
  const { store } = services.ports;
  return {
    /** The stacks that have DAGs registered. */
    sources: async (): Promise<string[]> => (await allItems(store, STACKS)).map(({ sort }) => sort),

    accessTo: async (dagId: string): Promise<DagAccess | undefined> => (await findDag(store, dagId)).access,

    async dag(dagId: string): Promise<DagView> {
      const dag = await findDag(store, dagId);
      const { spec } = await factLoader.withFacts((fact) => fact('version', dag.version));
      return {
        ...dagSummary(dag),
        version: dag.version,
        source: dag.stack,
        docs: spec.docs,
        paramsSchema: spec.params,
        pause: dag.pause && { ...dag.pause, at: iso(dag.pause.at), until: isoIf(dag.pause.until) },
        tasks: spec.tasks.map(taskNode),
        inputs: [...new Set([...assetsIn(spec.assets), ...spec.tasks.flatMap(({ reads = [] }) => reads)])],
        outputs: [...new Set(spec.tasks.flatMap(({ writes = [] }) => writes))],
      };
    },

    async run(id: RunId): Promise<RunView> {
      const item = await store.get(keyOf({ kind: 'run', id }));
      const record = recordIn<'run'>(item);
      if (!item || !record) throw noSuchRun(id);
      return visibility.view((reader) => runView(openRun(record, reader.fact), item.revision, reader));
    },

    /** The items of a map, or the members of a group, given its instance id. */
    async instances(id: RunId, parent: string, page: PageRequest & { state?: TaskState }): Promise<Page<InstanceView>> {
      const record = await findRun(store, id);
      const from = Number(page.after ?? 0);
      if (!Number.isInteger(from) || from < 0) throw unknownCursor();
      const to = from + limitOf(page);
      return factLoader.withFacts((fact) => {
        const run = openRun(record, fact);
        const inside = run.states
          .inside(findInstance(run, parent))
          .filter((instance) => page.state === undefined || shownState(run.states.get(instance)) === page.state);
        const stale = staleIn(run);
        return {
          items: gather(inside.slice(from, to), (instance) => instanceView(run, instance, stale)),
          next: to < inside.length ? String(to) : undefined,
        };
      });
    },

    /** Newest first. */
    async attempts(id: RunId, instance: string, page: PageRequest): Promise<Page<AttemptView>> {
      const { items, next } = await fillPage(
        page,
        (range) => store.list(partsOf(id), { ...range, ...startingWith(attemptsOf(instance)), reverse: true }),
        (item) => recordIn<'attempt'>(item),
      );
      if (items.length === 0) {
        const record = await findRun(store, id);
        await factLoader.withFacts((fact) => findInstance(openRun(record, fact), instance));
      }
      return {
        items: await visibility.view((reader) => gather(items, (attempt) => attemptView(attempt, reader))),
        next,
      };
    },

    log: (id: AttemptId, range: LogRange): Promise<LogView> => readLog(services, id, range),

    output: (id: RunId, instance: string, tryNumber?: number): Promise<OutputView> =>
      readOutput(services, id, instance, tryNumber),

    async result(id: RunId, { largeOutputs = true } = {}): Promise<RunResult> {
      const record = await findRun(store, id);
      const shown = largeOutputs ? wholeOutput : outputIfSmall;
      return visibility.view((reader) => runResult(openRun(record, reader.fact), reader, shown));
    },
  };
}
