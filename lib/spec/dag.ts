import type { PythonCall } from './python';
import type { DagAccess } from './roles';
import type { Expression, Path } from './values/expression';
import type { Json, JsonObject } from './values/json';

/** Raised whenever an older installation could misread a manifest or a stored spec. `upgrade.ts` reads older ones. */
export const SPEC_FORMAT = 2;

/** Milliseconds since the Unix epoch. */
export type Instant = number;

export type JsonSchema = JsonObject;

export const TRIGGER_RULES = [
  'all_success',
  'all_failed',
  'all_done',
  'all_done_min_one_success',
  'all_done_setup_success',
  'all_skipped',
  'one_success',
  'one_failed',
  'one_done',
  'none_failed',
  'none_failed_min_one_success',
  'none_skipped',
  'always',
] as const;
export type TriggerRule = (typeof TRIGGER_RULES)[number];

export const RUN_TYPES = ['scheduled', 'manual', 'backfill', 'asset', 'event', 'triggered'] as const;
export type RunType = (typeof RUN_TYPES)[number];

export type Recurrence =
  | { readonly kind: 'cron'; readonly expressions: readonly string[] }
  /** Counted from `start`, or from the Unix epoch when there is none. */
  | { readonly kind: 'every'; readonly seconds: number }
  | { readonly kind: 'once'; readonly at: Instant };

export interface ScheduleSpec {
  readonly recurrence: Recurrence;
  /** `trigger` runs at each tick. `interval` runs at the end of each interval, dated by its start. */
  readonly mode: 'trigger' | 'interval';
  /** The first and last logical dates allowed, both inclusive. */
  readonly start?: Instant;
  readonly end?: Instant;
  readonly catchup: boolean;
  /** Catch-up begins only once a slot has run. Until then, slots go by as they do without it. */
  readonly catchupFrom?: 'firstRun';
  /** Its slots do not wait for the DAG's assets, which start runs of their own. */
  readonly startsOn?: 'either';
  /** A run that is not a slot's gets the interval that Airflow would infer for it. */
  readonly infersIntervals?: true;
}

export interface Size {
  readonly cpu: number;
  readonly memoryMiB: number;
  readonly diskGiB?: number;
}

export interface RetryPolicy {
  readonly retries: number;
  readonly delayMs: number;
  /** Each further delay is this many times the last. */
  readonly backoff: number;
  readonly maxDelayMs: number;
  /** The share of a delay, from 0 to 1, that may be taken off at random. */
  readonly jitter: number;
  readonly exceptExitCodes: readonly number[];
  /** After running out of memory, try again one size up, as far as this. */
  readonly maxMemoryMiB?: number;
}

export interface PoolClaim {
  readonly pool: string;
  readonly slots: number;
}

export interface MapSpec {
  readonly over: Expression;
  readonly concurrency?: number;
  /** What to call an item. By default, the item itself. */
  readonly name?: Expression;
}

interface TaskBase {
  /** The full path: the ids of its groups and sections and its own, joined by dots. */
  readonly id: string;
  readonly group?: string;
  /** The ids of the sections around it, within its group, outermost first. They mean nothing to a run. */
  readonly sections?: readonly string[];
  /** Direct upstreams. Always members of the same group. */
  readonly after: readonly string[];
  /** The upstreams whose outputs it reads. */
  readonly uses: readonly string[];
  readonly triggerRule: TriggerRule;
  readonly failsRun: boolean;
  readonly role?: 'setup' | 'teardown';
  readonly map?: MapSpec;
  /** Parameters that differ for this task and those inside it. */
  readonly params?: JsonObject;
  readonly dependsOnPast?: true;
  readonly deadlineMs?: number;
  /** Assets. Each one that it writes is updated when it succeeds. */
  readonly reads?: readonly string[];
  readonly writes?: readonly string[];
  readonly owner?: string;
  readonly docs?: string;
}

/** How a run keeps containers up between steps. */
export interface WarmSpec {
  readonly maxContainers: number;
  readonly idleMs: number;
  /** By default, any number. */
  readonly stepsPerContainer?: number;
}

/** Where a container runs, and in what order. */
export interface Placement {
  /** A key of `Bindings.containers`. */
  readonly container: string;
  readonly size: Size;
  readonly spot: boolean;
  readonly warm?: WarmSpec;
  readonly pool?: PoolClaim;
  readonly priority: number;
}

export interface Route {
  /** From the run's logical date to when the attempt is created. */
  readonly olderThanMs?: number;
  readonly runTypes?: readonly RunType[];
  readonly placement: Placement;
}

export interface SensorSpec {
  readonly intervalMs: number;
  readonly giveUpMs: number;
  readonly onGiveUp: 'fail' | 'skip';
}

export interface ContainerTaskSpec extends TaskBase, Placement {
  readonly type: 'container';
  /** The first that matches a run replaces the task's own placement. */
  readonly routes?: readonly Route[];
  /** When true, `command` follows `/bin/sh -c`, and ends with the script. */
  readonly shell: boolean;
  readonly command: readonly Expression[];
  /** Called in place of `command`, which is then empty. Its arguments give an object. */
  readonly python?: PythonCall & { readonly arguments: Expression };
  readonly environment: Readonly<Record<string, Expression>>;
  /** The ARN of the role that it acts as in place of its container's. It is empty on a laptop. */
  readonly taskRole?: Expression;
  readonly output?: JsonSchema;
  readonly retry: RetryPolicy;
  readonly timeoutMs?: number;
  /** The `skip` list in its output names tasks to skip. It reaches as far as a branch does, or as a gate with this `cuts`. */
  readonly skips?: 'branches' | GateSpec['cuts'];
  readonly sensor?: SensorSpec & { readonly notReadyExitCodes: readonly number[] };
}

export interface FunctionTaskSpec extends TaskBase, Pick<ContainerTaskSpec, 'pool' | 'priority' | 'output' | 'retry'> {
  readonly type: 'function';
  /** A key of `Bindings.containers`. */
  readonly function: string;
  readonly input: Expression;
  /** Replaces `LEEWARD_*` variables, when a task is run alone as it was in some run. */
  readonly context?: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly sensor?: SensorSpec;
}

export interface JobTaskSpec extends Omit<FunctionTaskSpec, 'type' | 'timeoutMs' | 'sensor'> {
  readonly type: 'job';
  /** From when the job starts. */
  readonly timeoutMs?: number;
  /** For each call of its function. */
  readonly callTimeoutMs: number;
  /** The calls of all jobs that name one service share this. */
  readonly rate: { readonly service: string; readonly perSecond: number };
  readonly sensor?: undefined;
}

/** A task that runs a user's code. Leeward decides every other kind itself. */
export type WorkSpec = ContainerTaskSpec | FunctionTaskSpec | JobTaskSpec;

export interface JoinSpec extends TaskBase {
  readonly type: 'join';
}

export interface BranchSpec extends TaskBase {
  readonly type: 'branch';
  /** Gives a key of `targets`, a list of them, or null for none. */
  readonly choose: Expression;
  readonly targets: Readonly<Record<string, string>>;
}

export interface GateSpec extends TaskBase {
  readonly type: 'gate';
  /** `latest` is open unless a later slot of the schedule has come. */
  readonly open: Expression | 'latest';
  readonly cuts: 'descendants' | 'children';
}

export interface GroupSpec extends TaskBase {
  readonly type: 'group';
  readonly output?: Expression;
}

export interface WaitSpec extends TaskBase {
  readonly type: 'wait';
  readonly until: { readonly afterMs: number } | { readonly time: Expression } | { readonly timeOfDay: string };
  readonly timeoutMs?: number;
  /** By default, it fails. */
  readonly onTimeout?: 'skip';
}

/** Waits for an answer from outside: a person's, or another system's. */
export interface QuestionSpec extends TaskBase {
  readonly type: 'approval' | 'callback';
  readonly prompt?: Expression;
  /** Names or groups that may answer. Empty means anyone who may operate the DAG. */
  readonly approvers: readonly string[];
  readonly output?: JsonSchema;
  readonly timeoutMs?: number;
  readonly onReject: 'fail' | 'skip';
  readonly onTimeout: 'fail' | 'skip' | { readonly answer: Json };
}

interface OnDagSpec extends TaskBase {
  readonly dag: string;
  readonly logicalDate?: Expression;
  readonly timeoutMs?: number;
}

export interface TriggerSpec extends OnDagSpec {
  readonly type: 'trigger';
  /** The other DAG's parameters. */
  readonly arguments?: Expression;
  readonly wait: boolean;
  /** By default, it fails with the run that it waits for. */
  readonly onFailure?: 'succeed';
}

/** What a `waitFor` may do when what it waits for ends without success. */
export const AWAITED_OUTCOMES = ['fail', 'skip', 'succeed', 'wait'] as const;
export type AwaitedOutcome = (typeof AWAITED_OUTCOMES)[number];

export interface WaitForSpec extends OnDagSpec {
  readonly type: 'waitFor';
  readonly task?: string;
  /** It waits for the runs that cover its own run's interval, and not for those of one date. */
  readonly covering?: true;
  readonly onFailure: AwaitedOutcome;
  /** By default, it is skipped too. */
  readonly onSkip?: AwaitedOutcome;
  /** By default, it fails. */
  readonly onTimeout?: 'skip';
}

/** Each type has a module in `lib/engine/kinds`. */
export type TaskSpec =
  WorkSpec | JoinSpec | BranchSpec | GateSpec | GroupSpec | WaitSpec | QuestionSpec | TriggerSpec | WaitForSpec;

/** The schema that a task declares for its output. A group's `output` is an expression, and so is none. */
export function outputSchemaOf(task: TaskSpec | undefined): JsonSchema | undefined {
  return task && task.type !== 'group' && 'output' in task ? task.output : undefined;
}

export type AssetCondition =
  | string
  | { readonly partitionsOf: string }
  | { readonly needs: 'all' | 'any'; readonly of: readonly AssetCondition[] };

/** What a DAG's running steps may ask Leeward for, beyond the runs that they have a part in. */
export interface Grants {
  readonly earlierXComs?: true;
  readonly readVariables?: true;
  /** Keys. Each may have one `*`, which matches any characters. */
  readonly changeVariables?: readonly string[];
}

export interface DagSpec {
  readonly id: string;
  readonly description?: string;
  readonly docs?: string;
  readonly owner?: string;
  readonly access?: DagAccess;
  readonly tags: readonly string[];
  readonly timezone: string;
  readonly schedule?: ScheduleSpec;
  /** With a schedule, a slot waits for these. Without, they start a run. */
  readonly assets?: AssetCondition;
  /** What its tasks read from beyond their own run, and so what is kept for them. */
  readonly refersTo?: {
    readonly assetUpdates?: true;
    readonly previousSuccess?: true;
    readonly previousOutputs?: readonly string[];
    readonly previousReads?: readonly PreviousRead[];
  };
  readonly grants?: Grants;
  /** It starts on events. `identity` lists the fields by which a duplicate is recognised. */
  readonly event?: { readonly identity?: readonly string[] };
  readonly deadlineMs?: number;
  readonly params?: JsonSchema;
  /** Applies to the first deploy only. */
  readonly startPaused: boolean;
  readonly maxActiveRuns: number;
  /** Across all of its runs. */
  readonly maxActiveTasks?: number;
  readonly maxActiveTasksPerRun: number;
  /** That limit is the default, so very short items that only queue for a warm container may go beyond it. */
  readonly limitsOnlyContainers?: true;
  readonly runTimeoutMs?: number;
  /** A task comes after its upstreams, and a group before its members. */
  readonly tasks: readonly TaskSpec[];
}

/** `reader` uses this part of the `previousOutput` of `task` or, with no task, is told which run last succeeded. */
export interface PreviousRead {
  readonly reader: string;
  readonly task?: string;
  readonly path: Path;
}
