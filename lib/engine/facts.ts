import type { Instant } from '../spec/dag';
import type { DagVersion } from '../spec/deploy/manifest';
import type { Json, JsonObject } from '../spec/values/json';
import type { AssetLink, AssetRecord } from './asset';
import type { AttemptRecord } from './attempt/record';
import type { BackfillId, BackfillRecord } from './backfill';
import type { DagRecord } from './dag/record';
import type { News, Subscription } from './data/subscriptions';
import type { FleetRecord } from './fleet/record';
import type { AttemptId, FleetId, RunId, RunnerName } from './launch';
import type { LaunchQueueId, LaunchQueueRecord } from './limits/launch-queue';
import type { PoolId, PoolRecord, Waiter } from './limits/pool';
import type { PartitionId, PartitionRecord } from './partition';
import type { RepairRecord, RepairStep } from './repair';
import type { RunRecord } from './run/record';
import type { RunnerTraits } from './runner-traits';

export const RUNS_AFTER = 100;

/** What a decision can ask about, and the answer to each. */
export interface Facts {
  version: { about: string; answer: DagVersion };
  runner: { about: RunnerName; answer: RunnerTraits };
  params: { about: { run: RunId; hash: string }; answer: JsonObject };
  /** The output of an attempt that has succeeded. `since` distinguishes a run from a deleted one with the same id. */
  output: {
    about: { attempt: AttemptId; since: Instant };
    /** A large one has the `key` of its blob in place of a value. */
    answer: { readonly value?: Json; readonly key?: string; readonly bytes: number };
  };
  /** The value in such a blob. */
  largeOutput: { about: string; answer: { readonly value: Json } };
  memory: { about: 'process'; answer: Memory };
  /** A variable as it is now, by its key. */
  variable: { about: string; answer: { readonly value: Json } | undefined };
  dag: { about: string; answer: DagRecord | undefined };
  run: { about: RunId; answer: RunRecord | undefined };
  /** A run of the latest date before this one. */
  runBefore: { about: RunId; answer: RunRecord | undefined };
  /** The first `RUNS_AFTER` runs with a later date. */
  runsAfter: { about: RunId; answer: readonly RunRecord[] };
  /** The latest run with an earlier date that has succeeded, or in which this task has. */
  previousSuccess: { about: { dagId: string; logicalDate: Instant; task?: string }; answer: RunRecord | undefined };
  asset: { about: string; answer: AssetRecord | undefined };
  /** Those that overlap an interval, in order. */
  partitions: { about: PartitionId; answer: readonly PartitionRecord[] };
  /** One page of those that some news concerns. */
  subscriptions: { about: News; answer: { readonly subscriptions: readonly Subscription[]; readonly next?: string } };
  repair: { about: string; answer: RepairRecord | undefined };
  steps: { about: { repairId: string; page: number }; answer: readonly RepairStep[] | undefined };
  /** By logical date, both inclusive. */
  runsBetween: { about: { dagId: string; from: Instant; to: Instant }; answer: readonly RunRecord[] };
  runsAt: { about: { dagId: string; logicalDate: Instant }; answer: readonly RunRecord[] };
  backfill: { about: BackfillId; answer: BackfillRecord | undefined };
  /** One page of the DAGs that have to do with an asset. */
  links: {
    about: { asset: string; after?: string };
    answer: { readonly links: readonly AssetLink[]; readonly more: boolean };
  };
  attempt: { about: AttemptId; answer: AttemptRecord | undefined };
  launchQueue: { about: LaunchQueueId; answer: LaunchQueueRecord | undefined };
  fleet: { about: FleetId; answer: FleetRecord | undefined };
  pool: { about: PoolId; answer: PoolRecord | undefined };
  /** The front of a pool's queue, or of a launch queue. */
  waiters: { about: PoolId | LaunchQueueId; answer: { readonly waiters: readonly Waiter[]; readonly more: boolean } };
}

/** Keeps what decisions have worked out, for as long as there is room. It may forget anything at any time. */
export interface Memory {
  get(key: string): unknown;
  set(key: string, value: object, bytes: number): void;
}

export type FactName = keyof Facts;
export type Question = { [N in FactName]: { readonly name: N; readonly about: Facts[N]['about'] } }[FactName];

/** Gives a fact that is loaded, and throws `MissingFacts` for one that is not. */
export type GetFact = <N extends FactName>(name: N, about: Facts[N]['about']) => Facts[N]['answer'];

/** Abandons a decision, which the runtime makes again once it has loaded these. It is no `Error`, to spare the stack trace. */
export class MissingFacts {
  constructor(readonly questions: readonly Question[]) {}
}

const MOST_QUESTIONS = 20_000;

/** Maps over a list, and asks for all that is missing at once rather than an item at a time. */
export function gather<T, U>(items: readonly T[], read: (item: T) => U): U[] {
  const results: U[] = [];
  const questions: Question[] = [];
  for (const item of items) {
    try {
      results.push(read(item));
    } catch (thrown) {
      if (!(thrown instanceof MissingFacts)) throw thrown;
      for (const question of thrown.questions) questions.push(question);
      // Items that each lack the same thousands of facts would otherwise ask for millions.
      if (questions.length > MOST_QUESTIONS) break;
    }
  }
  if (questions.length > 0) throw new MissingFacts(questions);
  return results;
}
