import type { Instant, JsonSchema, Placement, TaskSpec } from '../../spec/dag';
import type { Expression } from '../../spec/values/expression';
import type { Verdict } from '../attempt/ending';
import type { Answer, AttemptRecord, Waiting } from '../attempt/record';
import type { Looking } from '../data/gaps';
import type { Context, Effect, Row, Settings } from '../decision';
import type { PoolId } from '../limits/pool';
import type { Input } from '../run/data/inputs';
import type { RunRecord } from '../run/record';
import type { Scope } from '../values/evaluate';
import type { Blocker } from '../why/blocker';

/** All of a run that decides which route a task takes. */
export type RoutedRun = Pick<RunRecord, 'type' | 'backfillId' | 'logicalDate'>;

// A kind says what should happen, and the run or the attempt makes it so. That is why this folder takes only types
// from theirs.

/** What Leeward needs to know about one type of task. `mode` says how such a task is carried out. */
export type TaskKind<Spec = TaskSpec> = WorkKind<Spec> | WaitKind<Spec> | InstantKind<Spec> | GroupKind<Spec>;

interface BaseKind<Spec> {
  /** Whether a success leaves an output. By default, it does not. */
  hasOutput?(task: Spec): boolean;
  /** Which tasks are skipped unless it follows them. */
  skips?(task: Spec): Skips | undefined;
}

/** An attempt runs the user's code, and takes one of the run's slots. */
export interface WorkKind<Spec> extends BaseKind<Spec> {
  readonly mode: 'work';
  /** The keys of `Bindings.containers` that it may run on. Its own comes first. */
  bindings(task: Spec): readonly [string, ...string[]];
  /** Every value that its code is given. */
  inputs(task: Spec): Expression[];
  withoutInputs(task: Spec): Spec;
  /** The position of the route that a new attempt takes, if any matches. */
  chooseRoute?(task: Spec, run: RoutedRun, now: Instant): number | undefined;
  onRoute?(task: Spec, route: number): Spec;
  /** Absent where the task does not choose what it runs on. */
  capacity?(task: Spec): Pick<Placement, 'size' | 'spot'>;
  /** The exit codes with which its sensor says "not yet". */
  notReadyExitCodes?(task: Spec): readonly number[] | undefined;
  /** The message of an attempt that has succeeded. */
  readonly succeeded: string;
  /** A limit on tasks of this kind across the installation. */
  sharedPool?(settings: Settings): PoolId | undefined;
}

/** An attempt waits for something, and takes no slot. Its state meanwhile is `deferred`. */
export interface WaitKind<Spec> extends BaseKind<Spec> {
  readonly mode: 'wait';
  /** A `ValueError` fails the attempt, with no retry. */
  begin(task: Spec, attempt: Pick<AttemptRecord, 'id' | 'answer'>, context: WaitContext & TaskContext): WaitStep;
  /** Called at `lookAt`, and whenever anything else wakes the attempt. */
  check(task: Spec, attempt: WaitingAttempt, context: WaitContext): WaitStep;
  why(task: Spec, waiting: Waiting, looking: Looking): Blocker;
  /** What to undo when the attempt is stopped while it waits. */
  abandon?(task: Spec, attempt: WaitingAttempt): Effect[];
  /** Present if an answer from outside ends the wait. */
  question?(task: Spec): Question;
}

/** The run decides it on the spot, with no attempt. */
export interface InstantKind<Spec> extends BaseKind<Spec> {
  readonly mode: 'instant';
  /** The ids of the tasks to follow, or undefined for all. A `ValueError` fails the task. */
  choose(task: Spec, context: TaskContext): readonly string[] | undefined;
}

export interface Skips {
  readonly reach: 'children' | 'descendants';
  readonly teardowns: boolean;
  /** What it follows when it is marked a success by hand. By default, all. */
  readonly choiceWhenMarked?: readonly string[];
}

/** It holds other tasks, and its state follows from theirs. */
export interface GroupKind<Spec> extends BaseKind<Spec> {
  readonly mode: 'group';
  output(task: Spec): Expression | undefined;
}

/** Where and when a task instance begins. */
export interface TaskContext {
  readonly run: RunRecord;
  readonly scope: Scope;
  readonly now: Instant;
}

export interface WaitContext extends Context, Looking {}

export type WaitingAttempt = Pick<AttemptRecord, 'id' | 'lookAt'> & { readonly waiting: Waiting };

/** What changes in the attempt. An empty step changes nothing. */
export interface WaitStep extends Pick<AttemptRecord, 'waiting' | 'lookAt' | 'asked' | 'output'> {
  readonly effects?: readonly Effect[];
  readonly rows?: readonly Row[];
  /** With a verdict: what it found in another DAG. Its run follows that, to learn if it is redone. */
  readonly input?: Input;
  /** Ends the attempt. */
  readonly verdict?: Verdict;
}

export interface Question {
  /** Empty means anyone who may operate the DAG. */
  readonly approvers: readonly string[];
  /** Of the value that comes with an answer. */
  readonly schema?: JsonSchema;
  /** Only its approvers may mark it or the tasks after it, and a backfill of those tasks includes it. */
  readonly guardsDownstream: boolean;
  /** It can be answered before it has begun to wait. */
  readonly takesEarlyAnswer: boolean;
  verdictOn(answer: Answer): Verdict;
}
