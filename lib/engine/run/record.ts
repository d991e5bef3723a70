import type { Instant, RunType } from '../../spec/dag';
import type { JsonObject } from '../../spec/values/json';
import type { Cause, Outcome } from '../attempt/record';
import type { Rewrite } from '../data/rewrites';
import type { News } from '../data/subscriptions';
import type { UsedUpdate } from '../data/updates';
import type { RunId } from '../launch';
import type { Claims } from '../limits/claims';
import type { PoolReply } from '../limits/pool';
import type { RepairStep } from '../repair';
import type { Sentence } from '../sentence';
import type { RunState } from '../states';
import type { Watcher } from '../watchers';
import type { Awaiting } from './data/awaiting';
import type { Input } from './data/inputs';
import type { StaleSummary } from './data/stale';
import type { Taken } from './results/handing-on';
import type { Unfinished } from './results/writes';
import type { PackedStates } from './states/instance-states';

export interface NewRun {
  readonly type: RunType;
  readonly version: string;
  /** It does not start before this. */
  readonly runAfter: Instant;
  readonly logicalDate: Instant;
  readonly intervalStart: Instant;
  readonly intervalEnd: Instant;
  /** Already checked against the schema. By default, its defaults. */
  readonly params?: JsonObject;
  /** The declared parameters that were given, if its DAG's steps can ask. */
  readonly givenParams?: readonly string[];
  readonly triggeredBy?: Sentence;
  /** The run of the slot before, which may not have been created yet. */
  readonly previous?: string;
  /** It ignores pauses and the limits on runs. */
  readonly immediate?: true;
  /** The DAGs whose triggers, assets or events led to it, in order. */
  readonly ancestry?: readonly string[];
  /** The updates that started it, if its DAG refers to them. */
  readonly assetUpdates?: readonly UsedUpdate[];
  /** Present until the partitions that it needs cover its interval. */
  readonly awaiting?: Awaiting;
  /** Why it must not run. It is created failed, so that the reason is seen. */
  readonly refused?: Sentence;
  readonly noDeadlines?: true;
  /** An idempotency key stands for it, so it is kept for at least as long as the key. */
  readonly keyed?: true;
}

export interface RunRecord extends Omit<NewRun, 'params' | 'refused' | 'noDeadlines'> {
  readonly id: RunId;
  /** Large parameters are a row of their own, since every write is charged on the whole record. */
  readonly params: { readonly value: JsonObject } | { readonly hash: string };
  readonly state: RunState;
  /** Rises with each change of state, so that its DAG can ignore a message that arrives late. */
  readonly sequence: number;
  readonly createdAt: Instant;
  /** Its DAG's. Runs that 0.1.0 created have none. */
  readonly timezone?: string;
  readonly startedAt?: Instant;
  /** When a repair last made it run again after it had ended. It then gets a new start time. */
  readonly reopenedAt?: Instant;
  readonly endedAt?: Instant;
  /** When it first ended, if a mark has since changed its result without running anything. */
  readonly ranUntil?: Instant;
  readonly error?: Sentence;
  readonly failure?: Failure;
  readonly failedInstance?: string;
  readonly states: PackedStates;
  /** Absent until it asks to be admitted, and whenever it gives its place up. */
  readonly claims?: Claims;
  readonly stopping?: Stopping;
  readonly timesOutAt?: Instant;
  /** The backfill that it is running for now. */
  readonly backfillId?: string;
  /** The repair of many runs that it is running for now. */
  readonly repairId?: string;
  readonly inputs?: readonly Input[];
  /** The instances that directly used a result which has since been redone. */
  readonly staleMarks?: readonly string[];
  /** The run whose trigger started it, while that trigger is stale. */
  readonly staleParent?: RunId;
  readonly stale?: StaleSummary;
  readonly unfinished?: readonly Unfinished[];
  readonly taken?: readonly Taken[];
  /** When it took its assets' updates, if it had waited for them. Any other run takes them as it is made. */
  readonly updatesUsedAt?: Instant;
  readonly deadlineAt?: Instant;
  /** The first deadline that it missed. */
  readonly late?: string;
  readonly expireAt?: Instant;
  readonly expiring?: true;
  /** When to look again at what it waits for. */
  readonly lookAt?: Instant;
  readonly watchers?: readonly Watcher[];
  /** Its latest commands, so that one which is repeated acts once. */
  readonly requests?: readonly string[];
}

/** What kind of failure ended a run, so that runs which failed alike can be grouped. */
export interface Failure {
  readonly cause: Cause | 'upstream';
  readonly exitCode?: number;
  /** The instance, and the try of it, that is to blame. */
  readonly instance?: string;
  readonly tryNumber?: number;
  /** A hash of that instance's error. */
  readonly digest?: string;
}

export interface Stopping {
  readonly cause: 'cancelled' | 'run_timeout';
  readonly message: Sentence;
  /** A person asked for it. */
  readonly requested?: true;
  /** Its teardowns are stopped too, and its jobs that cannot be asked about are given up. */
  readonly forced?: true;
}

/** Instance ids, or every failure. A task's id stands for all of its instances. */
export type Selection = readonly string[] | 'failures' | 'all';

export type Repair =
  /** Only with `force` are its teardowns stopped too. */
  | { readonly action: 'cancel'; readonly force?: boolean }
  | {
      readonly action: 'clear';
      readonly tasks: Selection;
      readonly downstream: boolean;
      readonly onlyFailed?: boolean;
      readonly version?: string;
    }
  | {
      readonly action: 'mark';
      readonly tasks: Selection;
      readonly downstream: boolean;
      readonly state: 'success' | 'failed' | 'skipped';
    };

export type RunMessage =
  | { readonly type: 'create'; readonly run: NewRun; readonly watcher?: Watcher }
  | { readonly type: 'backfill'; readonly backfillId: string; readonly run: NewRun }
  | { readonly type: 'backfillCancelled'; readonly backfillId: string }
  | ({ readonly type: 'repairStep'; readonly repairId: string } & Pick<RepairStep, 'clear' | 'fill' | 'rewrites'>)
  /** From itself, once its result is stored: tell later dates, from this run on. */
  | { readonly type: 'handOn'; readonly after?: string }
  | { readonly type: 'previousChanged' }
  | { readonly type: 'parentChanged'; readonly parent: RunId }
  | { readonly type: 'rewritten'; readonly rewrite: Rewrite }
  /** A later run has taken the updates that had made this one stale. */
  | { readonly type: 'replaced' }
  | ({ readonly type: 'inputChanged' } & News)
  /** A pause that holds tasks has begun. */
  | { readonly type: 'hold' }
  | { readonly type: 'purge'; readonly remaining: boolean }
  | { readonly type: 'started'; readonly instance: string; readonly tryNumber: number }
  /** Sent again, with `due`, when the delay before the next try is over. */
  | {
      readonly type: 'ended';
      readonly instance: string;
      readonly tryNumber: number;
      readonly outcome: Outcome;
      readonly due: boolean;
      readonly input?: Input;
      readonly taken?: readonly Taken[];
    }
  | {
      readonly type: 'repair';
      readonly repair: Repair;
      readonly by: string;
      readonly request: string;
      readonly ifPreview?: string;
    }
  | { readonly type: 'watch'; readonly watcher: Watcher }
  | PoolReply;
