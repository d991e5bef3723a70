import { type Effect, hint } from '../decision';
import type { GetFact } from '../facts';
import type { LaunchQueueId } from '../limits/launch-queue';
import { launchesAllowedBy } from '../runner-traits';
import type { Draft, LaunchPlan } from './record';
import { bindingOf, traitsOf } from './task';

export function launchQueueOf({ request }: LaunchPlan): LaunchQueueId {
  return { scope: 'launches', name: request.runner !== 'function' && request.spot ? 'spot' : 'onDemand' };
}

/** How much of the platform's quota it takes. */
export function cpuOf({ request }: LaunchPlan): number {
  return request.runner === 'function' ? 0 : request.size.cpu;
}

/** How many launches like this one the registry of its images allows each second, if it has a limit. */
export function registryRate(record: Draft<'launch'>, fact: GetFact): number | undefined {
  const { request } = record.launch;
  if (request.runner === 'function') return undefined;
  const { image, helperImage } = bindingOf(record, fact);
  const images = request.files.length > 0 || request.secretFiles?.length ? [image, helperImage] : [image];
  return launchesAllowedBy(traitsOf(record, fact), images);
}

export function leaveQueue({ launch, queuePlace }: Draft): Effect[] {
  return launch && queuePlace !== undefined
    ? [{ do: 'deleteWaiter', pool: launchQueueOf(launch), place: queuePlace }]
    : [];
}

/** Lets the launch queue know that this work no longer counts against the quota. With no queue, that costs one read. */
export function giveBack(launch: LaunchPlan): Effect {
  return hint('launchQueue', launchQueueOf(launch), { type: 'freed', cpu: cpuOf(launch) });
}
