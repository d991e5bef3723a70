import { SECOND } from '../../spec/time';
import { gather } from '../facts';
import { latestAttemptId, type OpenRun, openRun } from '../run/run-scope';
import { itemOf, splitInstanceId } from '../run/states/instance';
import { isSettled } from '../run/states/instance-status';
import { latestDuration, MAX_QUICK_CONTAINERS, QUICK_MS } from '../run/warm/batches';
import type { Fleet } from './fleet';
import { isLive, type StepId } from './record';

// How many containers a map is worth. One is left out only if it would work for less than it costs to start and stop,
// and the map is then hardly slower. A wrong guess is corrected within seconds, and never changes a result.

/** What "hardly slower" allows: this share of the time, or this long if that is more. */
const SLACK = { share: 0.1, ms: 5 * SECOND };
/** What a container spends between one item and the next. */
const GAP_MS = { alone: 140, inBatch: 35 };
const LOOK_AGAIN = 5 * SECOND;
/** With nothing to go by, the first item has this long to show that it is short. */
const FIRST_LOOK = 2 * SECOND;
const SAMPLES = 5;

interface Work {
  readonly items: number;
  readonly itemMs: number;
  /** How many containers can begin at once. Others take `startMs`. */
  readonly ready: number;
  readonly startMs: number;
}

export function containersFor({ record, traits }: Fleet, { items, itemMs, ready, startMs }: Work): number {
  const isQuick = itemMs <= QUICK_MS;
  const each = itemMs + (isQuick ? GAP_MS.inBatch : GAP_MS.alone);
  const most = Math.min(record.shape.maxContainers, isQuick ? MAX_QUICK_CONTAINERS : Infinity);
  const suffice = (containers: number, ms: number): boolean =>
    Math.min(containers, ready) * Math.floor(ms / each) +
      Math.max(0, containers - ready) * Math.floor(Math.max(0, ms - startMs) / each) >=
    items;
  const soonest = least(Math.ceil(startMs + items * each), (ms) => suffice(most, ms));
  const allowed = soonest + Math.max(SLACK.ms, soonest * SLACK.share);
  const worthwhile = Math.min(most, items, Math.floor((items * each) / (traits.agentStartMs ?? 1)));
  return Math.max(
    worthwhile,
    least(most, (containers) => suffice(containers, allowed)),
  );
}

/** The least whole number from 1 to `most` that is enough. */
function least(most: number, isEnough: (value: number) => boolean): number {
  let [low, high] = [1, most];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (isEnough(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The longest that a few items of a map took in an earlier run. */
export function pastItemMs({ context }: Fleet, past: OpenRun | undefined, task: string): number | undefined {
  const node = past?.states.graph.byId.get(task);
  if (!past || node?.depth !== 0 || node.members.length > 0) return undefined;
  const map = { node, indices: [] };
  const { items = 0 } = past.states.get(map);
  const indices = new Set(Array.from({ length: SAMPLES }, (_, at) => Math.round((at * (items - 1)) / (SAMPLES - 1))));
  const sampled = items === 0 ? [] : [...indices].map((index) => itemOf(map, index));
  const times = gather(
    sampled.filter((item) => past.states.get(item).state === 'success'),
    (item) => context.fact('attempt', latestAttemptId(past, item)),
  ).flatMap((one) =>
    one?.exit && one.execution?.startedAt !== undefined ? one.exit.at - one.execution.startedAt : [],
  );
  return times.length > 0 ? Math.max(1, ...times) : undefined;
}

const taskOf = ({ instance }: StepId): string => splitInstanceId(instance).task;

/** The most containers that the steps which wait may have launched. */
export function mostForWaiting({ record: { enough, waiting, shape } }: Fleet): number {
  return enough && waiting.every((step) => taskOf(step) === enough.task) ? enough.containers : shape.maxContainers;
}

/** If all that waits is items of one map, works out how many containers are enough, and drops those not yet launched. */
export function resize(fleet: Fleet): void {
  const enough = enoughFor(fleet);
  if (enough || fleet.record.enough) fleet.set({ enough });
  const { containers } = fleet.record;
  const excess = containers.filter(isLive).length - (enough?.containers ?? Infinity);
  const unlaunched = containers.filter(
    ({ state, expectedAt, queuePlace }) => state === 'queued' && expectedAt === undefined && queuePlace === undefined,
  );
  for (const container of excess > 0 ? unlaunched.slice(-excess) : []) fleet.remove(container);
}

function enoughFor(fleet: Fleet): Fleet['record']['enough'] {
  const { id, now, record, context, traits } = fleet;
  const { waiting, shape, containers } = record;
  const [first] = waiting;
  if (!first || shape.stepsPerContainer !== undefined) return undefined;
  const { task, indices } = splitInstanceId(first.instance);
  const isOwn = (step: StepId): boolean => taskOf(step) === task;
  if (indices.length !== 1 || !waiting.every(isOwn)) return undefined;
  const runId = { dagId: id.dagId, runId: id.runId };
  const open = (name: 'run' | 'runBefore') => {
    const run = context.fact(name, runId);
    return run && openRun(run, context.fact);
  };
  const { states } = open('run') ?? {};
  const node = states?.graph.byId.get(task);
  if (!states || node?.depth !== 0) return undefined;

  const live = containers.filter(isLive);
  const isTaken = ({ state, steps }: (typeof live)[number]): boolean =>
    steps.length > 0 && (state !== 'ready' || !steps.every(isOwn));
  const ready = live.filter((one) => one.state === 'ready' && !isTaken(one));
  const longest = Math.max(0, ...ready.map(({ steps, offeredAt = now }) => (steps.length === 1 ? now - offeredAt : 0)));
  const itemMs = latestDuration(record, task) ?? pastItemMs(fleet, open('runBefore'), task);
  const taken = live.filter(isTaken).length;
  if (itemMs === undefined) {
    const isEarly = ready.length > 0 && longest < FIRST_LOOK;
    return isEarly ? { task, containers: taken + ready.length, until: now + FIRST_LOOK - longest } : undefined;
  }
  // Once an item is well overdue, there is no telling.
  if (longest > 2 * itemMs + SECOND) return undefined;
  const items = states.findItems({ node, indices: [] }, (status) => !isSettled(status)).length;
  const startMs = (traits.agentStartMs ?? 0) / 2;
  const wanted = taken + containersFor(fleet, { items, itemMs, ready: ready.length, startMs });
  const until = now + Math.max(LOOK_AGAIN, Math.round(itemMs / 2));
  return wanted < shape.maxContainers ? { task, containers: wanted, until } : undefined;
}
