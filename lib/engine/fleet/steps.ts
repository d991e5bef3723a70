import { MINUTE, SECOND } from '../../spec/time';
import { hint } from '../decision';
import { splitInstanceId } from '../run/states/instance';
import type { Fleet } from './fleet';
import { hasUse } from './forecast';
import { launchQueueOf } from './launching';
import { noteDurations } from './offers';
import {
  type AgentCall,
  type FleetMessage,
  type FleetStep,
  idleUntil,
  isIdle,
  isOfAttempt,
  isSameStep,
  type StepId,
} from './record';
import { retire, stop } from './stopping';

/** Keeps the record small. A step that finds no room asks again. */
const MAX_WAITING = 2_000;
/** An agent that has not come for an offer by now never will. */
const OFFER_PATIENCE = MINUTE;
/** An agent with no route to the table then spends little of its time finding that out again. */
const ALONE_FOR = MINUTE;
/** The next step of a chain may still be on its way. */
export const GIVE_WAY_AFTER = 2 * SECOND;

export function onJoin(fleet: Fleet, { step, place, faults }: FleetMessage & { type: 'join' }): void {
  const holder = fleet.record.containers.find(({ steps }) => steps.some((other) => isOfAttempt(other, step)));
  const earlier = (holder?.steps ?? fleet.record.waiting).find((other) => isOfAttempt(other, step));
  if (earlier && earlier.request >= step.request) return;
  if (earlier) drop(fleet, earlier);
  const deaf =
    holder?.state === 'ready' && fleet.now - (holder.offeredAt ?? 0) > OFFER_PATIENCE && fleet.find(holder.token);
  if (deaf && isIdle(deaf)) stop(fleet, deaf, 'its agent did not call');
  const { waiting } = fleet.record;
  if (waiting.length >= MAX_WAITING) return;
  const after = waiting.findLastIndex((other) => !overtakes(step, other));
  fleet.set({ waiting: waiting.toSpliced(after + 1, 0, step), place, ...(faults > 0 && { hasFaults: true }) });
}

/** As in its run, a single task goes before the items of a map, of which hundreds may be waiting. */
function overtakes(step: FleetStep, other: FleetStep): boolean {
  const isInMap = ({ instance }: StepId): boolean => splitInstanceId(instance).indices.length > 0;
  return step.priority === other.priority ? !isInMap(step) && isInMap(other) : step.priority > other.priority;
}

function drop(fleet: Fleet, step: StepId): void {
  const isIt = (other: StepId): boolean => isSameStep(other, step);
  const { waiting, containers } = fleet.record;
  if (waiting.some(isIt)) fleet.set({ waiting: waiting.filter((other) => !isIt(other)) });
  for (const container of containers)
    if (container.steps.some(isIt)) fleet.change(container, { steps: container.steps.filter((other) => !isIt(other)) });
}

export function onWithdraw(fleet: Fleet, { step, isLeased }: FleetMessage & { type: 'withdraw' }): void {
  if (!isLeased) drop(fleet, step);
  const holder = fleet.record.containers.find(({ steps }) => steps.some((other) => isSameStep(other, step)));
  if (!holder) return;
  fleet.change(holder, {
    steps: holder.steps.map((other) => (isSameStep(other, step) ? { ...other, stop: true } : other)),
  });
}

/** A step is stopped by stopping its container. Any that came with it are reported or handed back first, within a second. */
export function stopWithdrawn(fleet: Fleet): void {
  for (const container of fleet.record.containers) {
    const { state, steps } = container;
    if (state === 'ready' && steps.length > 0 && steps.every((step) => step.stop))
      stop(fleet, container, 'its step was stopped');
  }
}

/** A call can be a late copy of an old one, so it removes only the steps that it names. */
export function onCall(
  fleet: Fleet,
  { token, ended = [], returned = [], refused = [], running, retiring, notes, cannotNote }: AgentCall,
): void {
  let container = fleet.find(token);
  if (container?.state === 'starting') {
    container = fleet.change(container, { state: 'ready', since: fleet.now, notes });
    fleet.set({ failing: undefined });
  }
  if (container?.state !== 'ready' && container?.state !== 'stopping') return;
  const among = (ids: readonly StepId[]) => (step: FleetStep) => ids.some((id) => isSameStep(id, step));
  const run = container.steps.filter(among(ended));
  const left = container.steps.filter((step) => !among([...ended, ...refused])(step));
  // An agent that retires begins nothing more, so it also hands back what it has not heard of.
  const unbegun = left.filter((step) => (retiring ? !running || !isSameStep(step, running) : among(returned)(step)));
  const steps = left.filter((step) => !unbegun.includes(step));
  for (const step of unbegun) fleet.tell(step, { type: 'takenBack', request: step.request, token });
  if (running && !retiring) {
    const [{ dagId, runId }, { instance, tryNumber }] = [fleet.id, running];
    fleet.effects.push(hint('run', { dagId, runId }, { type: 'started', instance, tryNumber }));
  }
  if (steps.length < container.steps.length) {
    // A step that is still running a second after its batch began is no quick one.
    noteDurations(fleet, running ? [...ended, { ...running, ms: SECOND }] : ended);
    container = fleet.change(container, {
      steps,
      stepsRun: container.stepsRun + run.length,
      ...(container.state === 'ready' && { since: fleet.now }),
      ...(cannotNote && { aloneUntil: fleet.now + ALONE_FOR }),
    });
  }
  if (retiring || container.stepsRun >= (fleet.record.shape.stepsPerContainer ?? Infinity)) retire(fleet, container);
}

/** An idle agent keeps asking, so it is retired on time even when no scheduler is running. */
export function onIdle(fleet: Fleet, token: string): void {
  const container = fleet.find(token);
  if (!container || !isIdle(container)) return;
  const { now, context } = fleet;
  const queue = launchQueueOf(container);
  const isInTheWay = (): boolean =>
    now - container.since >= GIVE_WAY_AFTER &&
    context.fact('launchQueue', queue)?.quota !== undefined &&
    context.fact('waiters', queue).waiters.length > 0;
  if (now >= idleUntil(container, fleet.record.shape) || !hasUse(fleet) || isInTheWay()) retire(fleet, container);
}
