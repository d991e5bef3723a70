import type { AttemptRecord } from '../../engine/attempt/record';
import type { DagRecord } from '../../engine/dag/record';
import type { Kind } from '../../engine/decision';
import { bellOf } from '../../engine/fleet/record';
import { hasEnded, latestStart, wasCancelled } from '../../engine/run/lifecycle';
import type { RunRecord } from '../../engine/run/record';
import type { RunState } from '../../engine/states';
import { describeAssets } from '../../spec/assets';
import type { Instant } from '../../spec/dag';
import { merged } from '../../spec/merged';
import { describeSchedule } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { Item } from '../ports';
import type { DagSummary } from '../views/dags';
import type { RunSummary } from '../views/runs';
import type { Records, Stored } from './stored';

type Listed = Pick<Item, 'byParent' | 'byState' | 'summary'>;

export const LISTS = {
  dags: 'dags',
  audit: 'audit',
  pools: 'pools',
  assets: 'assets',
  destinations: 'destinations',
  lateRuns: 'runs/late',
  staleRuns: 'runs/stale',
  lateDags: 'dags/late',
  backfills: 'backfills/active',
  runs: (state: RunState): string => `runs/${state}`,
  approvals: 'attempts/approval',
} as const;

export function isoIf(instant: Instant | undefined): string | undefined {
  return instant === undefined ? undefined : iso(instant);
}

export function dagSummary(dag: DagRecord): DagSummary {
  return {
    id: dag.id,
    description: dag.description,
    owner: dag.owner,
    tags: [...dag.tags],
    access: dag.access,
    schedule: dag.schedule && describeSchedule(dag.schedule),
    assets: dag.assets && describeAssets(dag.assets).slice(0, 300),
    startsOn: dag.schedule?.startsOn,
    onEvent: dag.onEvent,
    late: dag.late,
    timezone: dag.timezone,
    nextRunAt: isoIf(dag.nextRunAt),
    paused: dag.pause !== undefined,
    retired: dag.retired === true,
    recentRuns: dag.recentRuns.map(({ runId, state, cancelled }) => ({ runId, state, cancelled })),
    lastEndedFailed: (dag.lastEnded?.state === 'failed' && !dag.lastEnded.cancelled) || undefined,
  };
}

/** A run as an index holds it. Its error becomes text only when someone reads it. */
export type ListedRun = Omit<RunSummary, 'error' | 'timezone'> &
  Pick<RunRecord, 'error' | 'failure' | 'timezone'> & {
    /** If it waits for partitions, when the last of them can be complete. */
    readonly dataDueAt?: string;
  };

export function listedRun(run: RunRecord): ListedRun {
  return merged(run.id, {
    type: run.type,
    state: run.state,
    logicalDate: iso(run.logicalDate),
    timezone: run.timezone,
    createdAt: iso(run.createdAt),
    startedAt: isoIf(latestStart(run)),
    endedAt: isoIf(run.endedAt),
    ranUntil: isoIf(run.ranUntil),
    stopping: (run.stopping && !hasEnded(run)) || undefined,
    cancelled: wasCancelled(run),
    error: run.error,
    failure: run.failure,
    late: run.late,
    stale: run.stale?.count,
  });
}

function listAttempt({ id, createdAt, waiting, ending }: AttemptRecord): Listed {
  if (ending || !waiting?.forPerson) return {};
  return {
    byState: { list: LISTS.approvals, order: `${iso(createdAt)}/${id.dagId}/${id.runId}/${id.instance}` },
    summary: JSON.stringify({ ...id, since: iso(createdAt), prompt: waiting.prompt?.slice(0, 200).toWellFormed() }),
  };
}

const LISTERS: { readonly [K in Kind]?: (record: Records[K], stored: Stored<K>) => Listed } = {
  dag: (dag) => ({
    byParent: { list: LISTS.dags, order: dag.id },
    byState: dag.late === undefined ? undefined : { list: LISTS.lateDags, order: dag.id },
    summary: JSON.stringify(dagSummary(dag)),
  }),
  run: (run) => ({
    byState: {
      list: LISTS.runs(run.state),
      order: `${iso(run.endedAt ?? run.createdAt)}/${run.id.dagId}/${run.id.runId}`,
    },
    byParent:
      run.late === undefined || run.endedAt !== undefined
        ? run.stale && { list: LISTS.staleRuns, order: `${run.id.dagId}/${iso(run.logicalDate)}/${run.id.runId}` }
        : { list: LISTS.lateRuns, order: `${iso(run.runAfter)}/${run.id.dagId}/${run.id.runId}` },
    summary: JSON.stringify(
      merged(listedRun(run), { dataDueAt: isoIf(run.awaiting && run.inputs?.[0]?.interval.end) }),
    ),
  }),
  attempt: listAttempt,
  // It is in no index. Idle agents read this, and may read nothing else of the item.
  fleet: (fleet) => ({ summary: bellOf(fleet) }),
  destination: (_, { address: { id } }) => ({ byParent: { list: LISTS.destinations, order: id }, summary: '{}' }),
  asset: ({ count, updates }, { address: { id } }) => ({
    byParent: { list: LISTS.assets, order: id },
    summary: JSON.stringify({ name: id, updates: count, updatedAt: isoIf(updates[0]?.at) }),
  }),
  backfill: ({ id, createdAt, endedAt }) =>
    endedAt === undefined
      ? {
          byState: { list: LISTS.backfills, order: `${iso(createdAt)}/${id.backfillId}/${id.dagId}` },
          summary: JSON.stringify(id),
        }
      : {},
  pool: ({ size }, { address: { id } }) =>
    size === undefined ? {} : { byParent: { list: LISTS.pools, order: id.name }, summary: '{}' },
};

/** Where a record shows in the indexes. Each change to this costs index writes, so it holds nothing that changes often. */
export function listingOf<K extends Kind>(stored: Stored<K>): Listed {
  const lister = LISTERS[(stored.address as { kind: K }).kind];
  return stored.record && lister ? lister(stored.record, stored) : {};
}
