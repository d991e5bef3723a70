import { SECOND } from '../../spec/time';
import { splitInstanceId } from '../run/states/instance';
import { BATCH, latestDuration, MAX_QUICK_CONTAINERS, QUICK_MS } from '../run/warm/batches';
import type { Fleet } from './fleet';
import { type AgentContainer, type FleetRecord, type FleetStep, isIdle, type StepId } from './record';

const BACK_WITHIN = 2 * SECOND;
const MAX_TIMED_TASKS = 8;

/**
 * Keeps the time of the slowest item of each mapped task in a report. It falls by half at most, so that one short item
 * among long ones starts no batch.
 */
export function noteDurations(fleet: Fleet, steps: readonly (StepId & { readonly ms: number })[]): void {
  const latest = new Map<string, number>();
  for (const { instance, ms } of steps) {
    const { task, indices } = splitInstanceId(instance);
    const least = latest.get(task) ?? Math.ceil((latestDuration(fleet.record, task) ?? 1) / 2);
    if (indices.length > 0) latest.set(task, Math.max(ms, least));
  }
  if (latest.size === 0) return;
  const others = fleet.record.durations?.filter(({ task }) => !latest.has(task)) ?? [];
  fleet.set({ durations: [...[...latest].map(([task, ms]) => ({ task, ms })), ...others].slice(0, MAX_TIMED_TASKS) });
}

/** Infinity for a step that is not known to be quick. */
function durationOf(record: FleetRecord, { instance }: StepId): number {
  const ms = latestDuration(record, splitInstanceId(instance).task) ?? Infinity;
  return ms <= QUICK_MS ? ms : Infinity;
}

/** Whether these may all go to one container at once. */
function isOneBatch(record: FleetRecord, steps: readonly FleetStep[]): boolean {
  return totalOf(record, steps) <= BATCH.ms;
}

function totalOf(record: FleetRecord, steps: readonly FleetStep[]): number {
  return steps.reduce((sum, step) => sum + durationOf(record, step), 0);
}

/** The first waiting steps, as many as this container can take on top of what it has. */
function nextFor({ steps, stepsRun, aloneUntil = 0 }: AgentContainer, { record, now }: Fleet): FleetStep[] {
  const room =
    Math.min(now < aloneUntil ? 1 : BATCH.steps, (record.shape.stepsPerContainer ?? Infinity) - stepsRun) -
    steps.length;
  const taken: FleetStep[] = [];
  for (const step of record.waiting.slice(0, room)) {
    if (steps.length + taken.length > 0 && !isOneBatch(record, [...steps, ...taken, step])) break;
    taken.push(step);
  }
  return taken;
}

/** Whether what waits is better left to the containers that are about to come back from quick steps for more. */
function isLeftForOthers(container: AgentContainer, { record, now }: Fleet): boolean {
  const msOf = (steps: readonly FleetStep[]): number => totalOf(record, steps);
  const backSoon = record.containers.filter(
    ({ state, steps, offeredAt = 0 }) =>
      state === 'ready' && steps.length > 0 && now - offeredAt < BACK_WITHIN && msOf(steps) <= BATCH.ms,
  ).length;
  if (backSoon >= MAX_QUICK_CONTAINERS) return msOf(record.waiting.slice(0, 1)) <= QUICK_MS;
  // One that has only just run out of steps is on the line, and costs no further call.
  const isOnLine = container.since === now;
  return backSoon > 0 && !isOnLine && record.waiting.length < BATCH.steps && isOneBatch(record, record.waiting);
}

/** Offers waiting steps to containers, first to those used last, so that any which are not needed reach their idle timeout. */
export function offer(fleet: Fleet): void {
  if (fleet.record.waiting.length === 0) return;
  const { now } = fleet;
  // An offer made at this very instant is not stored yet, and so can still grow.
  const open = fleet.record.containers.filter((one) => isIdle(one) || (one.state === 'ready' && one.offeredAt === now));
  for (const container of open.sort((a, b) => b.steps.length - a.steps.length || b.since - a.since)) {
    if (isIdle(container) && isLeftForOthers(container, fleet)) return;
    const taken = nextFor(container, fleet);
    if (taken.length === 0) continue;
    const steps = [...container.steps, ...taken];
    fleet.change(container, { steps, offeredAt: now, ...(steps.length > 1 && { hasNotes: true }) });
    fleet.set({ waiting: fleet.record.waiting.slice(taken.length) });
  }
}
