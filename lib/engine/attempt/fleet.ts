import { type Effect, send } from '../decision';
import type { StepId } from '../fleet/record';
import type { FleetId } from '../launch';
import type { Draft } from './record';

/** The fleet whose agents run it, if it has one. */
export function fleetOf({ id: { dagId, runId }, launch }: Draft): FleetId | undefined {
  return launch?.fleet === undefined ? undefined : { dagId, runId, name: launch.fleet };
}

export function stepOf({ id: { instance, tryNumber }, launch }: Draft): StepId {
  return { instance, tryNumber, request: launch?.calls ?? 0 };
}

/** Takes back its request for a container or, if it has leased its work, has that stopped. */
export function withdraw(record: Draft, isLeased: boolean): Effect[] {
  const fleet = fleetOf(record);
  return fleet ? [send('fleet', fleet, { type: 'withdraw', step: stepOf(record), isLeased })] : [];
}
