import type { Instant } from '../../spec/dag';
import { hashOf } from '../../spec/hash';
import { MINUTE, SECOND } from '../../spec/time';
import type { StartFailure } from '../attempt/record';
import { hint, send } from '../decision';
import type { LaunchResult } from '../launch';
import type { LaunchQueueId, QueueRefusal, Turn } from '../limits/launch-queue';
import { launchesAllowedBy, noCapacity, rejection } from '../runner-traits';
import { roughly } from '../wake-time';
import type { Fleet } from './fleet';
import { type AgentContainer, type FleetMessage, isComing, isIdle, isLive } from './record';
import { mostForWaiting } from './sizing';

// Nothing waits on a launch in doubt, as an attempt must. A container that the fleet has given up gets no step, so
// another is launched at once, while the first is looked for and stopped.

/** One failure to start fails at most this many steps, which bounds the outbox. */
const FAILED_AT_ONCE = 200;

export function launchQueueOf({ spot }: Pick<AgentContainer, 'spot'>): LaunchQueueId {
  return { scope: 'launches', name: spot ? 'spot' : 'onDemand' };
}

export function giveBack(fleet: Fleet, container: AgentContainer): void {
  fleet.effects.push(
    hint('launchQueue', launchQueueOf(container), { type: 'freed', cpu: fleet.record.shape.size.cpu }),
  );
}

function giveUp(fleet: Fleet, container: AgentContainer, mayExist: boolean): void {
  const { now, traits } = fleet;
  if (mayExist) fleet.change(container, { state: 'stopping', since: now, lookAt: roughly(now + traits.stopCheckMs) });
  else fleet.remove(container);
}

/** It is launched at the wake-up that this asks for. That goes to a scheduler, so no reply to an agent waits for a launch. */
function add(fleet: Fleet, expectedAt?: Instant): AgentContainer {
  const { now, record, context } = fleet;
  const token = hashOf(`${context.entropy} ${fleet.effects.length} ${record.containers.length}`);
  const spot = record.shape.spot && !record.onDemand;
  const blank = { token, spot, expectedAt, since: now, launchedAt: now, calls: 0, steps: [], stepsRun: 0 };
  const container = { ...blank, state: 'queued', lookAt: now } as const;
  fleet.set({ containers: [...record.containers, container] });
  return container;
}

function room({ record: { containers, failing } }: Fleet, most: number): number {
  // After a failure, those on their way show first whether any container can start.
  return failing && containers.some(isComing) ? 0 : most - containers.filter(isLive).length;
}

/** Has one container on its way for each waiting step, within the limit, and no more than that in a launch queue. */
export function launchForWaiting(fleet: Fleet): void {
  const coming = fleet.record.containers.filter(isComing);
  const shortage = fleet.record.waiting.length - coming.length;
  // Steps that were left waiting beside an idle container have no use for another.
  const wanted = fleet.record.containers.some(isIdle) ? 0 : shortage;
  if (wanted > 0) for (let count = Math.min(wanted, room(fleet, mostForWaiting(fleet))); count > 0; count--) add(fleet);
  if (shortage >= 0) return;
  const isSpare = ({ state, expectedAt, queuePlace }: AgentContainer): boolean =>
    state === 'queued' && (expectedAt === undefined || queuePlace !== undefined);
  for (const container of coming.filter(isSpare).slice(shortage)) {
    const place = container.queuePlace;
    if (place !== undefined) fleet.effects.push({ do: 'deleteWaiter', pool: launchQueueOf(container), place });
    fleet.remove(container);
  }
}

/** Nothing is started ahead while launches that are needed now have to wait. */
export function launchAhead(fleet: Fleet, wanted: number, expectedAt: Instant): void {
  const count = Math.min(wanted, room(fleet, fleet.record.shape.maxContainers));
  if (count <= 0 || fleet.record.refusal || fleet.context.fact('launchQueue', launchQueueOf(fleet.record.shape)))
    return;
  for (let n = 0; n < count; n++) add(fleet, expectedAt);
}

/** How many of its containers the registry of their images allows each second, if it has a limit. */
function registryRate({ traits, binding }: Fleet): number | undefined {
  return launchesAllowedBy(traits, [binding.image, binding.helperImage]);
}

export function launch(fleet: Fleet, container: AgentContainer): void {
  const { now, record, traits, context } = fleet;
  const queue = context.fact('launchQueue', launchQueueOf(container));
  // A registry refuses a pull long after the launch was accepted. So it is the next try that starts a queue.
  const { slowRegistry } = traits;
  const isSlow = slowRegistry && record.hasFaults && registryRate(fleet);
  const own = !queue && isSlow ? ({ reason: 'rate', detail: slowRegistry.detail, paced: false } as const) : undefined;
  const congestion = queue ?? own;
  const justLaunched = record.containers.filter(({ calls, launchedAt }) => calls > 0 && launchedAt > now - SECOND);
  if (congestion) {
    const { reason, detail } = congestion;
    fleet.set({ refusal: { reason, detail, since: record.refusal?.since ?? now }, hasFaults: undefined });
    joinQueue(fleet, container, own);
  } else if (justLaunched.length + 1 > (registryRate(fleet) ?? traits.launchesPerSecond ?? Infinity)) {
    fleet.change(container, { lookAt: now + SECOND });
  } else call(fleet, container, now);
}

function joinQueue(fleet: Fleet, container: AgentContainer, refusal: QueueRefusal | undefined): void {
  const { id, record, traits } = fleet;
  const place = `${record.place}/${container.token.slice(0, 8)}`;
  const perSecond = registryRate(fleet);
  const waiter = { place, holder: { kind: 'fleet', id }, slots: record.shape.size.cpu, perSecond } as const;
  const maxPerSecond = traits.launchesPerSecond ?? 1;
  fleet.change(container, { queuePlace: place, lookAt: undefined });
  fleet.effects.push(send('launchQueue', launchQueueOf(container), { type: 'join', waiter, refusal, maxPerSecond }));
}

export function onTurn(fleet: Fleet, { place, at, probe }: Turn): void {
  const container = fleet.record.containers.find(({ queuePlace }) => queuePlace === place);
  if (container) call(fleet, { ...container, queuePlace: undefined, turn: probe ? 'probe' : 'paced' }, at);
}

function call(fleet: Fleet, container: AgentContainer, at: Instant): void {
  const { size, taskRole } = fleet.record.shape;
  const { token, spot } = container;
  const calls = container.calls + 1;
  const first = calls === 1 && { since: at, launchedAt: at };
  fleet.change(container, { ...first, state: 'launching', calls, lookAt: roughly(at + MINUTE) });
  const request = { fleet: fleet.id, token, target: fleet.binding.target, size, spot, taskRole };
  fleet.effects.push({ do: 'launchAgent', request, call: calls, at });
}

/** Repeats a launch call whose outcome is unknown. */
export function replay(fleet: Fleet, container: AgentContainer): void {
  if (fleet.now - container.since > fleet.traits.replayWindowMs) {
    giveUp(fleet, container, true);
    failWaiting(fleet, { exit: { cause: 'failed_to_start', detail: 'Its launch got no answer.', at: fleet.now } });
  } else call(fleet, container, fleet.now);
}

/** The platform is known to have the container. */
export function launched(fleet: Fleet, container: AgentContainer, handle: string): AgentContainer {
  if (container.state !== 'launching') return container;
  if (container.turn === 'probe')
    fleet.effects.push(hint('launchQueue', launchQueueOf(container), { type: 'probeLaunched' }));
  if (!fleet.record.containers.some(({ state }) => state === 'queued')) fleet.set({ refusal: undefined });
  const lookAt = roughly(fleet.now + fleet.traits.earlyCheckMs);
  return fleet.change(container, { state: 'starting', handle, turn: undefined, lookAt });
}

export function onLaunchResult(fleet: Fleet, { token, call, result }: FleetMessage & { type: 'launched' }): void {
  const container = fleet.find(token);
  if (container?.state !== 'launching') return;
  if (result.outcome === 'launched') launched(fleet, container, result.handle);
  else if (call !== container.calls) return;
  else if (result.outcome === 'unknown')
    fleet.change(container, { lookAt: fleet.now + Math.min(MINUTE, SECOND * 2 ** call) });
  else if (result.outcome === 'refused') onRefusal(fleet, container, result);
  else onRejection(fleet, container, result);
}

function onRejection(fleet: Fleet, rejected: AgentContainer, result: LaunchResult & { outcome: 'rejected' }): void {
  giveUp(fleet, rejected, rejected.calls > 1);
  // That a replay was rejected says nothing about a new launch.
  if (rejected.calls > 1) return;
  const { cause = 'configuration', detail } = result;
  failWaiting(fleet, { cause, message: rejection(cause, detail) });
}

function onRefusal(fleet: Fleet, refused: AgentContainer, result: LaunchResult & { outcome: 'refused' }): void {
  giveUp(fleet, refused, refused.calls > 1 && !result.tokenSpent);
  const { now, record, traits } = fleet;
  const { reason } = result;
  const detail = result.detail.slice(0, 300).toWellFormed();
  const since = record.refusal?.reason === reason ? record.refusal.since : now;
  // Spot never falls back to on-demand capacity by itself.
  fleet.set({ refusal: { reason, detail, since }, ...(reason === 'capacity' && { onDemand: true }) });
  if (record.waiting.length <= fleet.record.containers.filter(isComing).length) return;
  const patience = traits.capacityPatienceMs;
  if (reason !== 'capacity') joinQueue(fleet, add(fleet), { reason, detail, paced: refused.turn !== undefined });
  else if (now - since < patience)
    fleet.change(add(fleet), { lookAt: now + Math.min(MINUTE, Math.max(2 * SECOND, now - since)) });
  else failWaiting(fleet, { cause: 'capacity', message: noCapacity(traits, detail) });
}

/**
 * A container could not start. If no other is left, every waiting step fails as it would have in a container of its
 * own. If some are at work, only the first does, so that a fault which lasts is seen and one which passes does little harm.
 */
export function failWaiting(fleet: Fleet, failure: StartFailure): void {
  const { containers, waiting } = fleet.record;
  fleet.set({ failing: true, hasFaults: true });
  if (containers.some(isComing)) return;
  const count = containers.some(isLive) ? 1 : FAILED_AT_ONCE;
  fleet.set({ waiting: waiting.slice(count) });
  for (const step of waiting.slice(0, count)) fleet.tell(step, { type: 'noContainer', request: step.request, failure });
}
