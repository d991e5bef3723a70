import { type GetFact, gather } from '../../../engine/facts';
import type { AttemptId } from '../../../engine/launch';
import { isReady } from '../../../engine/run/dispatch';
import { awaitedBy } from '../../../engine/run/distant';
import { latestAttemptId, type OpenRun, openRun } from '../../../engine/run/run-scope';
import { type Instance, instanceId, isComposite, lineage, seenFrom } from '../../../engine/run/states/instance';
import type { InstanceStatus } from '../../../engine/run/states/instance-status';
import type { Instant } from '../../../spec/dag';
import { iso } from '../../../spec/time';
import type { Visibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import { keyOf } from '../../store/keys';
import { LISTS } from '../../store/listings';
import { recordsIn } from '../../store/stored';
import type { HealthView } from '../../views/health';
import type { RunSummary } from '../../views/runs';
import { attemptProgress } from '../run-views';

const RUNS_READ = 200;
const RUNS_AT_ONCE = 20;
const ATTEMPTS_READ = 200;
const POOLS_READ = 10;
/** How many of a run's queued tasks are examined, and as many again of those that it has not let start. */
const TASKS_EXAMINED = 50;
/** How far back through the graph an estimate looks. */
const INSTANCES_BEHIND = 20;

/**
 * An index of queued tasks would cost every task two writes, so this looks through the runs under way, oldest first.
 * No task is older than its run, so a long queue usually ends the search with the first few.
 */
export async function findOldestQueued(
  { ports: { store }, factLoader }: Services,
  visibility: Visibility,
): Promise<Pick<HealthView, 'oldestQueuedTask' | 'queuePartlyRead'>> {
  let oldest: { candidate: Candidate; since: Instant } | undefined;
  let partly = false;
  const attemptsRead = new Set<string>();

  async function consider(candidates: readonly Candidate[]): Promise<void> {
    const times = await factLoader.withFacts((fact) => gather(candidates, (candidate) => queuedSince(candidate, fact)));
    candidates.forEach((candidate, at) => {
      const since = times[at];
      if (since !== undefined && since < (oldest?.since ?? Infinity)) oldest = { candidate, since };
    });
  }

  /** The items of a map wait on the same attempts, which are read and counted once. */
  function isAffordable({ attempts }: Candidate): boolean {
    const unread = attempts.map((id) => JSON.stringify(id)).filter((id) => !attemptsRead.has(id));
    if (attemptsRead.size + unread.length > ATTEMPTS_READ) return false;
    for (const id of unread) attemptsRead.add(id);
    return true;
  }

  async function lookInto(runs: readonly RunSummary[]): Promise<void> {
    const hidden = await visibility.hidden(runs.map(({ dagId }) => dagId));
    const keys = runs.flatMap(({ dagId, runId }) =>
      hidden.has(dagId) ? [] : keyOf({ kind: 'run', id: { dagId, runId } }),
    );
    const records = recordsIn<'run'>(await store.getMany(keys)).filter(({ states }) =>
      states.palette.some(([status, count]) => count > 0 && waitsToStart(status)),
    );
    const opened = await factLoader.withFacts((fact) => gather(records, (record) => openRun(record, fact)));
    const found = opened.map(candidatesIn);
    const candidates = found.flatMap((run) => run.candidates);
    const affordable = candidates.filter(isAffordable);
    partly ||= affordable.length < candidates.length || found.some(({ more }) => more);
    await consider(affordable);
  }

  /** Finds a task that waits at a quota or for a pool, however many runs are older than its own. */
  async function lookAtQueueFronts(): Promise<void> {
    const pools = await store.listIndex('byParent', LISTS.pools, { limit: POOLS_READ });
    const queues = [
      ...(['onDemand', 'spot'] as const).map((name) => ({ scope: 'launches', name }) as const),
      ...pools.items.map(({ order: name }) => ({ scope: 'named', name }) as const),
    ];
    const fronts = await factLoader.withFacts((fact) =>
      gather(queues, (queue) => fact('waiters', queue).waiters[0] ?? []),
    );
    const attempts = fronts.flat().flatMap(({ holder }) => (holder.kind === 'attempt' ? holder.id : []));
    const hidden = await visibility.hidden(attempts.map(({ dagId }) => dagId));
    await consider(attempts.filter(({ dagId }) => !hidden.has(dagId)).map(candidateOf));
  }

  const { items, next } = await store.listIndex('byState', LISTS.runs('running'), { limit: RUNS_READ });
  const runs = items.map(({ summary }) => JSON.parse(summary) as RunSummary);
  const mayHoldOlder = (run: RunSummary | undefined): boolean =>
    !oldest || !run || Date.parse(run.createdAt) < oldest.since;
  for (let at = 0; at < runs.length && mayHoldOlder(runs[at]); at += RUNS_AT_ONCE)
    await lookInto(runs.slice(at, at + RUNS_AT_ONCE));
  partly ||= next !== undefined && mayHoldOlder(runs.at(-1));
  if (partly) await lookAtQueueFronts();

  return {
    oldestQueuedTask: oldest && {
      ...oldest.candidate.task,
      since: iso(oldest.since),
      estimated: oldest.candidate.notBefore !== undefined,
    },
    queuePartlyRead: partly || undefined,
  };
}

/** A task that seems to be queued, and the attempts whose times show when it began to wait. */
interface Candidate {
  readonly task: Omit<AttemptId, 'tryNumber'>;
  readonly attempts: readonly AttemptId[];
  /** Set for a task that its run has not let start, and that so has no attempt: when the run itself started. */
  readonly notBefore?: Instant;
}

const isQueued = ({ state }: InstanceStatus): boolean => state === 'queued';
const awaitsRunSlot = (status: InstanceStatus): boolean => isReady(status) && !status.deferrable;

/** Needs no DAG version, so a run in which nothing waits costs only its record. */
const waitsToStart = (status: InstanceStatus): boolean => isQueued(status) || awaitsRunSlot(status);

const candidateOf = ({ tryNumber, ...task }: AttemptId): Candidate => ({ task, attempts: [{ ...task, tryNumber }] });

function candidatesIn(run: OpenRun): { candidates: Candidate[]; more: boolean } {
  const { record, states } = run;
  const some = (matches: (status: InstanceStatus) => boolean) =>
    states.find(matches, TASKS_EXAMINED).slice(0, TASKS_EXAMINED);
  const candidates = [
    ...some(isQueued).map((instance) => candidateOf(latestAttemptId(run, instance))),
    ...some(awaitsRunSlot).map((instance) => ({
      task: { ...record.id, instance: instanceId(instance) },
      attempts: attemptsBehind(run, instance),
      notBefore: record.startedAt ?? record.createdAt,
    })),
  ];
  return { candidates, more: candidates.length < states.count(waitsToStart) };
}

/** Its own last try, and the nearest attempts upstream. Branches, joins and groups have none, and are looked through. */
function attemptsBehind(run: OpenRun, start: Instance): AttemptId[] {
  const { states } = run;
  const hasAttempt = (instance: Instance): boolean => !isComposite(instance) && states.get(instance).tries > 0;
  const upstreamOf = (instance: Instance): Instance[] =>
    [...lineage(instance)].flatMap((at) =>
      [...at.node.upstream, ...awaitedBy(at.node)].map((node) => seenFrom(at, node)),
    );
  const found = new Map([[instanceId(start), start]]);
  for (const instance of found.values()) {
    if (found.size > INSTANCES_BEHIND) break;
    if (instance !== start && hasAttempt(instance)) continue;
    // The last items of a map are the likeliest to have ended last.
    const inside = isComposite(instance) ? states.inside(instance).reverse() : [];
    const behind = inside.length > 0 ? inside : upstreamOf(instance);
    for (const next of behind.slice(0, INSTANCES_BEHIND + 1 - found.size)) found.set(instanceId(next), next);
  }
  return [...found.values()].filter(hasAttempt).map((instance) => latestAttemptId(run, instance));
}

/** Undefined if the task has left the queue, and its run does not show that yet. */
function queuedSince({ attempts, notBefore }: Candidate, fact: GetFact): Instant | undefined {
  const records = gather(attempts, (id) => fact('attempt', id) ?? []).flat();
  if (notBefore === undefined) return records.find((attempt) => attemptProgress(attempt).state === 'queued')?.createdAt;
  return Math.max(notBefore, ...records.flatMap(({ next, ending }) => next?.at ?? ending?.at ?? []));
}
