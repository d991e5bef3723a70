import type { AssetCondition, Instant, ScheduleSpec } from '../../spec/dag';
import type { DagAccess } from '../../spec/roles';
import type { Rewrite } from '../data/rewrites';
import type { News, Subscription } from '../data/subscriptions';
import type { AssetUpdate, UsedUpdate } from '../data/updates';
import type { PartitionId } from '../partition';
import type { RunState } from '../states';
import type { Watcher } from '../watchers';

export interface Pause {
  readonly by: string;
  readonly at: Instant;
  readonly reason?: string;
  readonly until?: Instant;
  /** Runs in progress start no further tasks either. */
  readonly holdsTasks: boolean;
  /** The bulk action that made it. Such a pause never replaces another, so that it can be undone. */
  readonly batchId?: string;
}

export interface RunStatus {
  readonly runId: string;
  readonly state: RunState;
  readonly sequence: number;
  /** It failed only because a person cancelled it. */
  readonly cancelled?: true;
}

/** The part of a version that the scheduler and the lists need, so that they never load the spec. */
export interface DagOutline {
  readonly description?: string;
  readonly owner?: string;
  readonly access?: DagAccess;
  readonly tags: readonly string[];
  readonly timezone: string;
  readonly schedule?: ScheduleSpec;
  readonly assets?: AssetCondition;
  /** Its tasks read `dag.run.assetUpdates`. */
  readonly keepsUpdates?: true;
  readonly onEvent?: true;
  readonly hasWarmTasks?: true;
  /** The earliest of its deadlines. */
  readonly deadlineMs?: number;
  readonly maxActiveRuns: number;
  readonly maxActiveTasks?: number;
}

export interface DagRecord extends DagOutline {
  readonly id: string;
  /** The stack that deploys it. */
  readonly stack: string;
  readonly version: string;
  /** The latest ones, newest first. */
  readonly versions: readonly { readonly version: string; readonly at: Instant }[];
  readonly retired?: true;
  readonly retiredAt?: Instant;
  readonly pause?: Pause;
  /** Every slot due by this time has been run or passed over. Absent until catch-up has run its first. */
  readonly cursor?: Instant;
  /** When the schedule next needs attention. */
  readonly nextRunAt?: Instant;
  readonly lastSlotRun?: string;
  /** When to start containers ahead of the next slot, and the last slot for which that was done. */
  readonly warmAt?: Instant;
  readonly warmedFor?: Instant;
  /** After `startDate` has moved back: the ranges ahead of the cursor that catch-up has been through, oldest first. */
  readonly covered?: readonly { readonly from: Instant; readonly cursor: Instant; readonly lastSlotRun?: string }[];
  /** When its present schedule began. No slot before that counts as missed. */
  readonly scheduledSince: Instant;
  /** Its unfinished runs, kept only where the next waits for them to end: under catch-up, and on assets. */
  readonly open?: readonly string[];
  /** For each asset that starts it: how many updates it has received, and whether a run has yet to use the last. */
  readonly assetStates?: readonly {
    readonly asset: string;
    readonly count: number;
    readonly fresh: boolean;
    /** When the latest of them was made. */
    readonly at?: Instant;
    readonly ancestry: readonly string[];
  }[];
  /** The updates that no run has used yet, oldest first, if it keeps them. */
  readonly assetUpdates?: readonly UsedUpdate[];
  /** Every slot due by this time has a run to watch its deadline, or has been reported. */
  readonly deadlineCursor: Instant;
  readonly deadlineAt?: Instant;
  /** The latest slot whose deadline passed with no run, until another run is made. */
  readonly late?: string;
  readonly recentRuns: readonly RunStatus[];
  /** The last run to end, whatever its date, unless it was cancelled. */
  readonly lastEnded?: RunStatus & { readonly at: Instant };
  /** Its latest run that failed, and the tasks that have failed, until a success mends that. */
  readonly failing?: { readonly runId: string; readonly tasks: readonly string[] };
  /** Runs dated before this have been deleted, and count as expired rather than missing. */
  readonly expiredBefore?: Instant;
  readonly watchers?: readonly Watcher[];
  /** A task of some DAG has waited for its runs. */
  readonly hasSubscribers?: true;
  /** One has waited for them to cover an interval, and so wants to hear of a run as soon as it is made. */
  readonly hasWaiters?: true;
  /** Its latest run, which is stale for a rewritten asset until the next replaces it. */
  readonly outdatedRun?: string;
}

export type DagMessage =
  /** `from` is the stack that it may be taken over from. With `pauseNew`, a DAG that has no record is paused for that reason. */
  | {
      readonly type: 'register';
      readonly stack: string;
      readonly version: string;
      readonly from?: string;
      readonly pauseNew?: string;
    }
  | { readonly type: 'retire'; readonly stack: string }
  | { readonly type: 'pause'; readonly pause: Omit<Pause, 'at'>; readonly missesDueSlots?: boolean }
  /** With `undoing` or `pausedAt`, it ends only the pause of that bulk action or that time. */
  | { readonly type: 'resume'; readonly undoing?: string; readonly pausedAt?: Instant }
  | {
      readonly type: 'assetUpdated';
      readonly asset: string;
      readonly count: number;
      readonly at?: Instant;
      readonly ancestry: readonly string[];
      /** The task behind the update, if it wrote other assets too. */
      readonly joint?: { readonly version: string; readonly task: string; readonly at: Instant };
    }
  | { readonly type: 'partitionWritten'; readonly partition: PartitionId; readonly update: AssetUpdate }
  | { readonly type: 'updatesUsed'; readonly used: readonly (readonly [asset: string, count: number])[] }
  | { readonly type: 'rewritten'; readonly rewrite: Rewrite }
  | { readonly type: 'subscribed'; readonly subscription: Subscription }
  | { readonly type: 'tellSubscribers'; readonly news: News }
  /** Which of a run's results are stale has changed. */
  | { readonly type: 'resultsChanged'; readonly runId: string }
  | { readonly type: 'expire'; readonly runId: string }
  | {
      readonly type: 'runChanged';
      readonly run: RunStatus;
      readonly endedAt?: Instant;
      readonly failedTasks?: readonly string[];
    }
  | { readonly type: 'testAlert'; readonly testId: string; readonly task?: string; readonly by: string }
  | { readonly type: 'watch'; readonly watcher: Watcher };
