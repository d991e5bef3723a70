import type { Duration } from 'aws-cdk-lib';
import type { WarmSpec } from '../../lib/spec/dag';
import { DEFAULT_WARM } from '../../lib/spec/deploy/agent';
import { ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import { HOUR, SECOND } from '../../lib/spec/time';
import { knownOnly, milliseconds, optional, wholeNumber, wrong } from '../synthesis/checks';

export interface WarmOptions {
  /**
   * The most that one run has at once, for each size and role. Each runs one step at a time.
   * Local mode and `DagTest` keep no containers, so it limits nothing there.
   * @default 8
   */
  readonly maxContainers?: number;

  /**
   * How long one waits for its next step before it stops, from a second to an hour.
   * @default Duration.minutes(1)
   */
  readonly idleTimeout?: Duration;

  /**
   * How many steps one runs before it is replaced. With 1, each step has a fresh container that was started ahead.
   * @default - any number
   */
  readonly stepsPerContainer?: number;
}

export function warmSpecOf(warm: boolean | WarmOptions | undefined): WarmSpec | undefined {
  if (warm === undefined || warm === false) return undefined;
  if (warm === true) return DEFAULT_WARM;
  if (typeof warm !== 'object' || warm === null || Array.isArray(warm))
    throw wrong('warm', warm, 'true, false, or options such as { maxContainers: 4 }');
  knownOnly(warm, ['maxContainers', 'idleTimeout', 'stepsPerContainer']);
  const { maxContainers = DEFAULT_WARM.maxContainers, idleTimeout, stepsPerContainer } = warm;
  const idleMs = optional(idleTimeout, (given) => milliseconds('warm.idleTimeout', given, SECOND));
  if (idleMs !== undefined && idleMs > HOUR)
    throw new ValueError('warm.idleTimeout is over an hour, and an idle container is billed. Give an hour or less.');
  return {
    maxContainers: wholeNumber('warm.maxContainers', maxContainers, 1, LIMITS.warmContainers),
    idleMs: idleMs ?? DEFAULT_WARM.idleMs,
    stepsPerContainer: optional(stepsPerContainer, (count) =>
      wholeNumber('warm.stepsPerContainer', count, 1, 1_000_000),
    ),
  };
}
