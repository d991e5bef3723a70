import type { Duration } from 'aws-cdk-lib';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { IConstruct } from 'constructs';
import type { RunType } from '../../lib/spec/dag';
import type { ComputeProfile } from '../container/compute-profile';
import type { Container } from '../container/container';
import { at, knownOnly } from '../synthesis/checks';
import { noteUse, referencesIn } from '../synthesis/markers';
import type { Pool } from './pool';
import type { AnyInput } from './values/references';

/** How a container task runs. Each can be set on the task, a group around it, its DAG or its stack; the nearest wins. */
export interface RunOptions {
  /** The image, role and secrets. A task must get one from somewhere. */
  readonly container?: Container;
  /**
   * The IAM role that the task acts as, such as a `TaskRole`. It has none of the container's grants.
   * @default - the container's
   */
  readonly taskRole?: IRole;
  /**
   * Merged by name across the levels.
   * @default - the container's own
   */
  readonly environment?: Readonly<Record<string, AnyInput>>;
  /**
   * Further tries after a failure. The platform's own faults spend none of them.
   * @default 0
   */
  readonly retries?: number;
  /** @default Duration.seconds(30) */
  readonly retryDelay?: Duration;
  /**
   * Each delay is this many times the last.
   * @default 1
   */
  readonly retryBackoff?: number;
  /** @default Duration.days(1), or `retryDelay` if that is longer */
  readonly maxRetryDelay?: Duration;
  /**
   * The share of each delay, from 0 to 1, that may be taken off at random.
   * @default 0
   */
  readonly retryJitter?: number;
  /** @default - any failure is retried */
  readonly neverRetryExitCodes?: readonly number[];
  /**
   * For each try, from when its command starts.
   * @default - no limit
   */
  readonly timeout?: Duration;
  /**
   * A `Pool`, or the name of one that another stack declares.
   * @default - none
   */
  readonly pool?: Pool | string;
  /** @default 1 */
  readonly poolSlots?: number;
  /**
   * Higher goes first, within a run and in pools.
   * @default 0
   */
  readonly priority?: number;
  /**
   * 1024 is one vCPU.
   * @default - the container's, or else the least that suits `memoryMiB`
   */
  readonly cpu?: number;
  /** @default - the container's, or else the least that suits `cpu` */
  readonly memoryMiB?: number;
  /**
   * After running out of memory, try again with twice as much, up to this. That spends no retry.
   * @default - the size never changes
   */
  readonly maxMemoryMiB?: number;
  /** @default - the container's, or else 20 */
  readonly diskGiB?: number;
  /**
   * Fargate Spot. A task that is interrupted runs again, on demand.
   * @default - the container's, or else false
   */
  readonly spot?: boolean;
  /**
   * Whether it runs in one of its run's warm containers. With false, it gets a container of its own when it is ready.
   * @default - the container's
   */
  readonly warm?: boolean;
  /**
   * A size, capacity and network. Options set beside it, or nearer the task, win over it.
   * @default - none
   */
  readonly compute?: ComputeProfile;
  /**
   * Rules applied to each try as it is created. The first that matches changes where it runs.
   * @default - none
   */
  readonly routes?: readonly RouteOptions[];
}

/** With both conditions, both must hold. */
export interface RouteOptions extends Pick<RunOptions, 'pool' | 'poolSlots' | 'priority' | 'compute' | 'spot'> {
  /** Matches runs whose logical date is longer ago than this. */
  readonly olderThan?: Duration;
  readonly runTypes?: readonly RunType[];
}

export const RUN_OPTIONS = [
  'container',
  'taskRole',
  'environment',
  'retries',
  'retryDelay',
  'retryBackoff',
  'maxRetryDelay',
  'retryJitter',
  'neverRetryExitCodes',
  'timeout',
  'pool',
  'poolSlots',
  'priority',
  'cpu',
  'memoryMiB',
  'maxMemoryMiB',
  'diskGiB',
  'spot',
  'warm',
  'compute',
  'routes',
] as const satisfies readonly (keyof RunOptions)[];

export interface TaskDefaults extends RunOptions {
  /**
   * Applies to the DAG's own tasks, and to each group as a whole.
   * @default false
   */
  readonly dependsOnPast?: boolean;
}

const levels = new WeakMap<IConstruct, TaskDefaults>();

/** Sets defaults for every task under a construct, such as a stack or the app. Those set nearer a task win. */
export function setTaskDefaults(scope: IConstruct, defaults: TaskDefaults): void {
  at(`The task defaults of "${scope.node.path}"`, () => knownOnly(defaults, [...RUN_OPTIONS, 'dependsOnPast']));
  // Count these references as used: it is no mistake if every task overrides the default.
  for (const reference of referencesIn(defaults.environment)) if (reference) noteUse(reference);
  levels.set(scope, layered([levels.get(scope) ?? {}, defaults]));
}

/** Later levels win. An option that is undefined is one that was left out. */
export function layered(all: readonly TaskDefaults[]): TaskDefaults {
  const merged: Record<string, unknown> = {};
  let environment = {};
  for (const level of all) {
    for (const options of [level.compute?._options ?? {}, level])
      for (const [name, value] of Object.entries(options)) if (value !== undefined) merged[name] = value;
    if (level.environment) environment = { ...environment, ...level.environment };
  }
  merged.environment = environment;
  return merged;
}

/** The defaults around a construct, outermost first. */
export function defaultsAround(construct: IConstruct): TaskDefaults[] {
  return construct.node.scopes.flatMap((scope) => levels.get(scope) ?? []);
}

export function runOptionsIn(options: RunOptions): RunOptions {
  return Object.fromEntries(
    RUN_OPTIONS.flatMap((name) => (options[name] === undefined ? [] : [[name, options[name]]])),
  );
}
