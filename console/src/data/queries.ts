import { keepPreviousData, useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect } from 'react';
import type {
  Client,
  DagFilter,
  PageRequest,
  Permission,
  RunFilter,
  RunId,
  RunSummary,
  TaskState,
} from '../../../lib/client';
import { readAll } from '../../../lib/client';
import { useClient } from './connection';
import { LIST_MS, LIVE_MS, SLOW_MS } from './query-client';
import { usePages } from './use-pages';

export const isLive = ({ state }: Pick<RunSummary, 'state'>): boolean => state === 'queued' || state === 'running';

/** Reads something now, and again at an interval. */
export function usePolled<Data>(
  queryKey: readonly unknown[],
  everyMs: number | false,
  read: (client: Client) => Promise<Data>,
) {
  const client = useClient();
  return useQuery({ queryKey, queryFn: () => read(client), refetchInterval: everyMs });
}

export function useStatus() {
  return useQuery({ queryKey: ['status'], queryFn: useClient().status, refetchInterval: LIST_MS });
}

export function useDags(filter: DagFilter) {
  const client = useClient();
  return usePages(['dags', filter], (page) => client.dags({ ...filter, ...page }), { keepPrevious: true });
}

export function useDag(dagId: string, everyMs = LIST_MS) {
  return usePolled(['dag', dagId], everyMs, (client) => client.dag(dagId));
}

/** This only decides which controls to show. The API decides what is allowed. */
export function useMayOn(dagId: string): (permission: Permission) => boolean {
  const permissions = useDag(dagId, 4 * SLOW_MS).data?.permissions;
  return (permission) => permissions?.includes(permission) ?? false;
}

export function useRuns(filter: RunFilter) {
  const client = useClient();
  return usePages(['runs', filter], (page) => client.runs({ ...filter, ...page }));
}

const partsOf = ({ dagId, runId }: RunId) => ['run-parts', dagId, runId];

export function useRun(id: RunId) {
  const client = useClient();
  const queries = useQueryClient();
  const { dagId, runId } = id;
  const run = useQuery({
    queryKey: ['run', dagId, runId],
    queryFn: () => client.run(id),
    refetchInterval: ({ state }) => (state.data && isLive(state.data) ? LIVE_MS : SLOW_MS),
  });
  // Its attempts and items keep step with it, so that a panel never contradicts the graph beside it.
  const live = run.data !== undefined && isLive(run.data);
  const revision = run.data?.revision;
  useEffect(() => {
    if (revision === undefined) return;
    // A busy run could change faster than a long list is read, so only its last change restarts a read.
    void queries.invalidateQueries({ queryKey: partsOf({ dagId, runId }) }, { cancelRefetch: !live });
  }, [queries, dagId, runId, revision, live]);
  return run;
}

export function useChildren(run: RunId, parent: string, state?: TaskState) {
  const client = useClient();
  const read = (page: PageRequest) => client.instances(run, parent, { ...page, state });
  return usePages([...partsOf(run), 'children', parent, state], read, { limit: 500, everyMs: SLOW_MS });
}

export function useAttempts(run: RunSummary, instance: string) {
  const client = useClient();
  const read = (page: PageRequest) => client.attempts(run, instance, page);
  return usePages([...partsOf(run), 'attempts', instance], read, {
    limit: 20,
    everyMs: isLive(run) ? LIST_MS : SLOW_MS,
  });
}

export function useTimeline(run: RunSummary) {
  const client = useClient();
  const { dagId, runId, state, endedAt } = run;
  // Not read at every change of the run: a large one takes many requests.
  return usePages(['timeline', dagId, runId, state, endedAt], (page) => client.timeline(run, page), {
    limit: 1000,
    everyMs: isLive(run) ? 2 * LIVE_MS : 20 * SLOW_MS,
    keepPrevious: true,
  });
}

export function useWarmContainers(run: RunSummary) {
  const client = useClient();
  const { dagId, runId, state, endedAt } = run;
  return useQuery({
    queryKey: ['warm-containers', dagId, runId, state, endedAt],
    queryFn: () => readAll((after) => client.warmContainers(run, { after, limit: 1000 })),
    // Containers stop a moment after their run has ended.
    refetchInterval: ({ state }) => (isLive(run) || state.data?.some((one) => !one.endedAt) ? LIST_MS : false),
    placeholderData: keepPreviousData,
  });
}

export function useDagBlocker(dagId: string) {
  return usePolled(['why', dagId], SLOW_MS, (client) => client.why(dagId));
}

/** What holds up a run, or one of its instances. */
export function useBlocker(run: RunSummary, instance?: string) {
  const read = (client: Client) => client.why(run.dagId, run.runId, instance);
  return usePolled([...partsOf(run), 'why', instance], isLive(run) && LIST_MS, read);
}
