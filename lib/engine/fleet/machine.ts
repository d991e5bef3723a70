import { DAY, earliest } from '../../spec/time';
import { type Effect, type Machine, type MessageOf, send } from '../decision';
import type { LastResort } from '../last-resort';
import { isRough, withSafetyNet } from '../wake-time';
import { Fleet, forget } from './fleet';
import { startAhead } from './forecast';
import { launch, launchForWaiting, onLaunchResult, onTurn, replay } from './launching';
import { offer } from './offers';
import { attemptOf, type FleetRecord, isComing, isLive } from './record';
import { resize } from './sizing';
import { onCall, onIdle, onJoin, onWithdraw, stopWithdrawn } from './steps';
import { check, onNotes, onReport, readNotes } from './stopping';

/**
 * Launches containers that run an agent, and offers them steps. An offer binds nobody: it is the attempt that leases
 * its work, once. A leased step stays with its container until its attempt has its ending, or is sure to get it.
 */
export const fleetMachine: Machine<'fleet', FleetRecord> = {
  decide(id, stored, message, context) {
    const stray = strayIn(stored, message);
    const record = stored ?? ('shape' in message ? { shape: message.shape, containers: [], waiting: [] } : undefined);
    if (!record || stray.length > 0) return { record, effects: stray };
    const fleet = new Fleet(id, record, context);
    apply(fleet, message);
    stopWithdrawn(fleet);
    offer(fleet);
    launchForWaiting(fleet);
    return fleet.decision();
  },
  wakeAt({ containers, forecastAt, enough }) {
    const times = containers.flatMap(({ lookAt }) => lookAt ?? []);
    const exact = earliest(forecastAt, enough?.until, ...times.filter((time) => !isRough(time)));
    const net = earliest(...times.filter(isRough));
    return net === undefined ? exact : withSafetyNet(Math.floor(net), exact);
  },
  // An agent's report is followed at once by the next step's request for a container.
  comesInBursts: true,
  check: ({ containers, waiting, shape }) => ({
    'A fleet has no more containers than its limit.': containers.filter(isLive).length <= shape.maxContainers,
    'A step waits only while a container is at work or on its way.': waiting.length === 0 || containers.some(isLive),
    'A container has steps only once its agent has called.': containers.every(
      (container) => !isComing(container) || container.steps.length === 0,
    ),
    'A container is offered no more steps than its limit.': containers.every(
      ({ steps, stepsRun }) => steps.length + stepsRun <= (shape.stepsPerContainer ?? Infinity),
    ),
    'A container either waits for its turn or has a wake-up.': containers.every(
      ({ queuePlace, lookAt }) => (queuePlace === undefined) !== (lookAt === undefined),
    ),
  }),
};

/** Stops a container that turns up after it was given up. */
function strayIn(record: FleetRecord | undefined, message: MessageOf<'fleet'>): Effect[] {
  if (message.type !== 'report') return [];
  const { token, handle, status } = message.report;
  const isAlive = status === 'pending' || status === 'running';
  return isAlive && !record?.containers.some((container) => container.token === token)
    ? [{ do: 'stopAgent', handle, reason: 'Leeward: it was given up' }]
    : [];
}

function apply(fleet: Fleet, message: MessageOf<'fleet'>): void {
  if (message.type === 'join') onJoin(fleet, message);
  else if (message.type === 'withdraw') onWithdraw(fleet, message);
  else if (message.type === 'expect') startAhead(fleet, message.slot);
  else if (message.type === 'call') onCall(fleet, message);
  else if (message.type === 'idle') onIdle(fleet, message.token);
  else if (message.type === 'launched') onLaunchResult(fleet, message);
  else if (message.type === 'report') onReport(fleet, message);
  else if (message.type === 'notes') onNotes(fleet, message.token, message.notes);
  else if (message.type === 'turn') onTurn(fleet, message);
  else onWake(fleet);
}

function onWake(fleet: Fleet): void {
  const isDue = (time: number | undefined): boolean => time !== undefined && Math.floor(time) <= fleet.now;
  const { containers, enough } = fleet.record;
  if (isDue(enough?.until) || containers.some(({ state, lookAt }) => state === 'queued' && isDue(lookAt)))
    resize(fleet);
  for (const container of fleet.record.containers.filter(({ lookAt }) => isDue(lookAt))) {
    if (container.state === 'queued') launch(fleet, container);
    else if (container.state === 'launching') replay(fleet, container);
    else if (container.gone && (container.steps.length > 0 || container.gone.isReleased)) readNotes(fleet, container);
    else if (container.state === 'stopped' && fleet.now - container.since > fleet.traits.appearanceWaitMs)
      fleet.remove(container);
    // A search that has failed for a day will not succeed.
    else if (container.handle === undefined && fleet.now - container.since > DAY) fleet.remove(container);
    else check(fleet, container);
  }
  if (isDue(fleet.record.forecastAt)) startAhead(fleet);
}

/** Stops every container, and fails every step. */
export const failFleet: LastResort<'fleet', FleetRecord> = ({ id, record, message, why }, { now, fact }) => {
  const { containers = [], waiting = [] } = record ?? {};
  const failure = { cause: 'internal', message: why } as const;
  const exit = { cause: 'lost', detail: why, at: now } as const;
  const effects = containers.flatMap(({ handle, token, steps }): Effect[] => [
    ...steps.map((step) =>
      send('attempt', attemptOf(id, step), { type: 'takenBack', request: step.request, token, exit }),
    ),
    ...(handle === undefined ? [] : [{ do: 'stopAgent', handle, reason: 'Leeward: a fault of its own' } as const]),
  ]);
  for (const step of message.type === 'join' ? [...waiting, message.step] : waiting)
    effects.push(send('attempt', attemptOf(id, step), { type: 'noContainer', request: step.request, failure }));
  const gone = { exit, isReleased: false };
  const left =
    record?.containers.map((one) => forget(id, { ...one, gone: one.gone ?? gone }, record.shape, fact)) ?? [];
  return {
    record: undefined,
    effects: [...effects, ...left.flatMap((one) => one.effects)],
    rows: left.flatMap((one) => one.rows),
  };
};
