import { describeDuration } from '../spec/time';

/** What the engine has to know about the platform behind a runner. Decisions read it as the `runner` fact. */
export interface RunnerTraits {
  /** The platform's name, as users are shown it. */
  readonly platform: string;
  /**
   * What keeps a repeated launch from running the work twice. With `token`, the platform starts one execution for all
   * requests with the same token. With `lease`, whatever receives a launch asks the attempt first, which says yes once.
   */
  readonly onceBy: 'token' | 'lease';
  /** A launch call that has had no answer for this long has none coming. */
  readonly answerWaitMs: number;
  /** How long a launch with an unknown outcome can safely be repeated. */
  readonly replayWindowMs: number;
  /** The most that the platform takes. With a rate, launches that it refuses wait their turn in a launch queue. */
  readonly launchesPerSecond?: number;
  /** A registry that limits how many images the platform may pull each second. Launches are paced to fit. */
  readonly slowRegistry?: { readonly prefix: string; readonly pullsPerSecond: number; readonly detail: string };
  /**
   * On a platform whose containers can run an agent: how long before it is needed such a container is started.
   * Without it, every step is launched by itself.
   */
  readonly agentStartMs?: number;
  /** How long to keep trying while the platform has no capacity. */
  readonly capacityPatienceMs: number;
  /** How long after a launch the platform may still say that it knows of no such work. */
  readonly appearanceWaitMs: number;
  /** Work that has not begun this long after its launch is stopped. By default it may take any time. */
  readonly startPatienceMs?: number;
  /** Reports can be lost, so the platform is also asked: this often at first, and then less often. */
  readonly earlyCheckMs: number;
  readonly laterCheckMs: number;
  /** How long a stop usually takes. It is repeated at this interval. */
  readonly stopCheckMs: number;
  /** Work that has not stopped this long after it was asked to counts as lost. */
  readonly stopPatienceMs: number;
}

/** How many launches of these images their registry allows each second, if it has a limit. */
export function launchesAllowedBy(
  { slowRegistry }: RunnerTraits,
  images: readonly (string | undefined)[],
): number | undefined {
  const pulls = images.filter((name) => slowRegistry && name?.startsWith(slowRegistry.prefix)).length;
  return slowRegistry && pulls > 0 ? slowRegistry.pullsPerSecond / pulls : undefined;
}

/** What users are told when the platform refuses a launch for good. */
export function rejection(cause: 'quota' | 'configuration', detail: string): string {
  return `${cause === 'quota' ? "The account's quota does not allow it." : 'It cannot start as defined.'} ${detail}`;
}

export function noCapacity({ platform, capacityPatienceMs }: RunnerTraits, detail: string): string {
  return `${platform} had no capacity for it for ${describeDuration(capacityPatienceMs)}. ${detail}`;
}
