import type { Instant, Size } from '../../spec/dag';
import type { Json } from '../../spec/values/json';
import type { Interval } from '../data/interval';
import type { StepEnd } from '../fleet/protocol';
import type {
  AttemptId,
  ContainerReport,
  Exit,
  ExitCause,
  LaunchRefusal,
  LaunchRequest,
  LaunchResult,
  Lease,
  OutputSearch,
} from '../launch';
import type { Claims } from '../limits/claims';
import { awaitedClaim } from '../limits/claims';
import type { Turn } from '../limits/launch-queue';
import type { PoolReply } from '../limits/pool';
import type { Input } from '../run/data/inputs';
import type { Taken } from '../run/results/handing-on';
import type { Sentence } from '../sentence';
import type { JobState } from './job/state';

/**
 * The phases of an attempt, with the fields that each must and may hold. It only moves down this list, except that a
 * refused launch goes back from `launching` to `queuedToLaunch` or `awaitingCapacity`.
 */
export const PHASES = {
  /** Its run has yet to start it. It is stored only when an answer has come early. */
  created: { has: [], mayHave: [] },
  /** It launches nothing, and waits for a time, an answer or another DAG. */
  waiting: { has: ['waiting'], mayHave: [] },
  awaitingSlots: { has: ['launch', 'claims'], mayHave: [] },
  /** It became ready in an agent's call, which must not wait for a launch. */
  awaitingScheduler: { has: ['launch'], mayHave: ['claims'] },
  /** The platform is at its rate or its quota, so it waits for its turn in a launch queue. */
  queuedToLaunch: { has: ['launch', 'queuePlace', 'refusal'], mayHave: ['claims'] },
  /** The platform had no room for it, and it tries again shortly. */
  awaitingCapacity: { has: ['launch', 'refusal'], mayHave: ['claims'] },
  /** An agent is to run it, and it waits for one to come for its lease. It returns here if that agent hands it back. */
  awaitingContainer: { has: ['launch', 'askedAt'], mayHave: ['claims'] },
  /** A launch call has no known outcome yet, so its work may have started. */
  launching: { has: ['launch'], mayHave: ['claims', 'calledAt', 'doubtSince', 'turn', 'refusal', 'stop'] },
  /** Its launch can no longer be repeated, so it looks for its work among all that the platform runs. */
  finding: { has: ['launch', 'search'], mayHave: ['claims', 'stop'] },
  /** The platform has accepted its work, which may still be starting. */
  running: { has: ['launch', 'execution'], mayHave: ['claims', 'stop'] },
  /** Its work has exited cleanly, and its output is being read from the log. */
  readingOutput: { has: ['launch', 'execution', 'exit'], mayHave: ['claims'] },
  /** It starts a job on another service and follows it, in place of all the phases since `awaitingSlots`. */
  job: { has: ['launch', 'job'], mayHave: ['claims', 'execution', 'stop'] },
  /** It keeps what users can see of the earlier phases. */
  ended: { has: ['ending'], mayHave: ['next', 'waiting', 'launch', 'execution', 'exit', 'job'] },
} as const satisfies Record<string, Record<'has' | 'mayHave', readonly PhaseField[]>>;

/** The fields that an attempt can have in any phase. */
interface CommonFields {
  readonly id: AttemptId;
  readonly createdAt: Instant;
  /** Absent until the run has started it. A stop or an answer can come first. */
  readonly version?: string;
  readonly itemName?: string;
  /** Which of its task's routes it took. */
  readonly route?: number;
  readonly retryState: RetryState;
  /** On a `trigger`: a hash of the DAG, date and parameters that it asked for. */
  readonly asked?: string;
  readonly answer?: Answer;
  /** What it found in another DAG, and what it took from earlier dates. Its run hears of these when it ends. */
  readonly input?: Input;
  readonly taken?: readonly Taken[];
  /** On a sensor: when it is cut off, and how it then ends. */
  readonly giveUp?: { readonly at: Instant; readonly outcome: 'failed' | 'skipped' };
  /** When it next has something to do, unless a message comes first. */
  readonly lookAt?: Instant;
  readonly output?: Json;
  /** The blob that holds an output too large for the record. */
  readonly largeOutput?: { readonly key: string; readonly bytes: number };
}

interface PhaseFields {
  readonly waiting: Waiting;
  readonly launch: LaunchPlan;
  readonly claims: Claims;
  readonly queuePlace: string;
  /** When it asked its fleet for a container. */
  readonly askedAt: Instant;
  /** The latest refusal of a launch, and since when launches have been refused. */
  readonly refusal: LaunchRefusal & { readonly since: Instant };
  /** When the latest launch call was made, until it is answered. */
  readonly calledAt: Instant;
  /** When the first call was made whose outcome never became known. */
  readonly doubtSince: Instant;
  /** The kind of turn that a launch queue gave it. */
  readonly turn: 'paced' | 'probe';
  /** Since when its work has been looked for, and why its launch can no longer be repeated. */
  readonly search: { readonly since: Instant; readonly why: string };
  readonly execution: Execution;
  readonly job: JobState;
  /** Stored before the work is asked to stop, so that the code it then exits with proves nothing. */
  readonly stop: { readonly cause: StopCause | 'failed_to_start'; readonly at: Instant };
  readonly exit: Omit<Exit, 'result'>;
  readonly ending: Ending;
  /** When the task's next attempt is due, and what it starts with. */
  readonly next: { readonly at: Instant; readonly retryState: RetryState };
}

export type Phase = keyof typeof PHASES;
export type PhaseField = keyof PhaseFields;
type Has<P extends Phase> = (typeof PHASES)[P]['has'][number];
type MayHave<P extends Phase> = (typeof PHASES)[P]['mayHave'][number];

/** An attempt in one of these phases. The fields of other phases read as undefined. */
export type Attempt<P extends Phase> = {
  [N in P]: CommonFields & { readonly phase: N } & Pick<PhaseFields, Has<N>> &
    Partial<Pick<PhaseFields, MayHave<N>>> & { readonly [F in Exclude<PhaseField, Has<N> | MayHave<N>>]?: undefined };
}[P];

export type AttemptRecord = Attempt<Phase>;

/** An attempt on its way to another phase, within one decision. It has at least the fields `F`. */
export type Draft<F extends PhaseField = never> = CommonFields & Partial<PhaseFields> & Pick<PhaseFields, F>;

const fieldsOf = (phase: Phase): readonly string[] => [...PHASES[phase].has, ...PHASES[phase].mayHave];
const PHASE_NAMES = Object.keys(PHASES) as Phase[];
const PHASE_FIELDS = PHASE_NAMES.flatMap(fieldsOf);
const FOREIGN_FIELDS = new Map(
  PHASE_NAMES.map((phase) => [phase, new Set(PHASE_FIELDS.filter((field) => !fieldsOf(phase).includes(field)))]),
);

export function belongsIn(phase: Phase, field: string): boolean {
  return !FOREIGN_FIELDS.get(phase)?.has(field);
}

/** Moves an attempt to a phase, and drops the fields that do not belong there. */
export function enter<P extends Phase>(phase: P, draft: Draft<Has<P>>): Attempt<P> {
  const attempt: Record<string, unknown> = {};
  for (const field in draft) if (belongsIn(phase, field)) attempt[field] = draft[field as keyof typeof draft];
  attempt.phase = phase;
  return attempt as Attempt<P>;
}

/** Why it is being stopped, if that is for good. After a stop for running or starting too slowly, it may be retried. */
export function finalStopOf({ stop }: Draft): Exclude<StopCause, 'timeout'> | undefined {
  return stop?.cause === 'timeout' || stop?.cause === 'failed_to_start' ? undefined : stop?.cause;
}

export function blankAttempt(id: AttemptId, now: Instant): Attempt<'created'> {
  return { id, phase: 'created', createdAt: now, retryState: { retries: 0, faults: 0, since: now } };
}

/** What an attempt launches: a container, or one call of a function. */
export interface LaunchPlan {
  readonly request: StoredRequest;
  /** Its order among those that wait, in a pool or in a launch queue. */
  readonly place: string;
  /** How many launch calls, or requests for a container, have been made. */
  readonly calls: number;
  /** The name of the fleet whose agents run it. */
  readonly fleet?: string;
}

/** The target is left out to keep the record small, since the DAG version has it. */
export type StoredRequest<R = LaunchRequest> = R extends unknown ? Omit<R, 'attempt' | 'target'> : never;

/** The container or call that a launch started. */
export interface Execution {
  /** The runner's own name for it. */
  readonly handle: string;
  readonly launchedAt: Instant;
  readonly startedAt?: Instant;
  readonly imageDigest?: string;
  readonly lease?: Lease;
  /** The container whose agent has the lease. It may have been launched long before. */
  readonly agent?: {
    readonly token: string;
    readonly launchedAt: Instant;
    /** It was leased in a batch, so the agent notes that it begins it before it does. */
    readonly inBatch?: true;
  };
}

export interface Waiting {
  /** A wait for a time that is later than its timeout, which `until` then is. */
  readonly timesOut?: true;
  readonly until?: Instant;
  readonly prompt?: string;
  readonly forPerson?: true;
  /** Of another DAG: the run that it started, or the date that it waits for. */
  readonly runId?: string;
  readonly logicalDate?: Instant;
  /** Or the interval that its runs must cover, and the zone in which to name its parts. */
  readonly covering?: Interval & { readonly timezone: string };
}

export type StopCause = 'cancelled' | 'run_timeout' | 'cleared' | 'marked' | 'timeout' | 'gave_up';

export type Cause =
  | ExitCause
  | StopCause
  /** A reference had no value, or a value could not be handed over. */
  | 'input'
  | 'output'
  | 'capacity'
  /** It was handed back to its run before its work began. */
  | 'held'
  /** The account may never run it, however long it waits. */
  | 'quota'
  /** A decision about it threw. */
  | 'internal'
  | 'other_dag'
  | 'waited'
  | 'answered'
  | 'rejected';

export type Outcome = 'success' | 'skipped' | 'failed' | 'up_for_retry' | 'up_for_reschedule';

export interface Ending {
  readonly outcome: Outcome;
  readonly cause: Cause;
  readonly message: Sentence;
  readonly at: Instant;
}

/** What one attempt hands to the next. Clearing a task starts it afresh. */
export interface RetryState {
  /** How many of the task's retries have been spent. */
  readonly retries: number;
  /** How often the platform has failed it, which is counted separately. */
  readonly faults: number;
  /** When the first attempt was created. */
  readonly since: Instant;
  readonly size?: Size;
  readonly onDemand?: true;
  /** Set on a sensor whose last finished check failed. */
  readonly failing?: true;
}

export interface Answer {
  readonly by: string;
  readonly groups: readonly string[];
  /** False rejects an approval, or reports that the awaited work failed. */
  readonly accept: boolean;
  readonly value?: Json;
  readonly note?: string;
}

/** Why a container could not start, as its platform or as Leeward says it. */
export type StartFailure = { readonly exit: Exit } | { readonly cause: Cause; readonly message: string };

/** About one of its requests for a container. `token` names the container. */
export type StepMessage = { readonly request: number } & (
  | ({ readonly type: 'take'; readonly spot: boolean } & NonNullable<Execution['agent']> &
      Pick<Execution, 'handle' | 'imageDigest'>)
  | ({ readonly type: 'stepEnded'; readonly token: string } & Omit<StepEnd, 'id'>)
  /** With an exit the container is gone, and its notes may not name the step. Without, its agent says that it never began it. */
  | { readonly type: 'takenBack'; readonly token: string; readonly exit?: Exit; readonly isUnnoted?: true }
  | { readonly type: 'noContainer'; readonly failure: StartFailure }
);

export type AttemptMessage =
  | StepMessage
  | { readonly type: 'start'; readonly retrying: boolean }
  /** `held` stops only an attempt that is still waiting to launch. */
  | { readonly type: 'stop'; readonly cause: StopCause | 'held' }
  | { readonly type: 'launched'; readonly token: string; readonly call: number; readonly result: LaunchResult }
  /** `asked` marks the answer to an inspection, which is current. */
  | { readonly type: 'report'; readonly report: ContainerReport; readonly asked: boolean }
  | { readonly type: 'found'; readonly handle: string | undefined; readonly askedAt: Instant }
  | { readonly type: 'lease'; readonly token: string; readonly lease: Lease }
  | { readonly type: 'searched'; readonly search: OutputSearch }
  | { readonly type: 'answer'; readonly answer: Answer; readonly version: string; readonly ifPreview?: string }
  | Turn
  | PoolReply;

const HAS_TIMER = [
  'awaitingScheduler',
  'awaitingCapacity',
  'awaitingContainer',
  'launching',
  'finding',
  'running',
  'readingOutput',
];

/** What is true of every attempt that is written. */
export function attemptInvariants(record: AttemptRecord): Record<string, boolean> {
  const { phase, ending, next, claims } = record;
  const goesOn = ending?.outcome === 'up_for_retry' || ending?.outcome === 'up_for_reschedule';
  return {
    'An attempt has the fields of its phase, and none of another.':
      PHASES[phase].has.every((field) => record[field] !== undefined) &&
      Object.keys(record).every((field) => belongsIn(phase, field) || record[field as PhaseField] === undefined),
    'An attempt waits for slots only in that phase, so it holds them all before it launches.':
      (awaitedClaim(claims) !== undefined) === (phase === 'awaitingSlots'),
    'An attempt is launching only while a call has no known outcome.':
      phase !== 'launching' || (record.calledAt ?? record.doubtSince) !== undefined,
    'An attempt that depends on its platform has a wake-up, in case no answer comes.':
      !HAS_TIMER.includes(phase) || record.execution?.agent !== undefined || record.lookAt !== undefined,
    'An attempt with a job either waits for its turn or has a wake-up.':
      phase !== 'job' || (record.job.place === undefined) !== (record.lookAt === undefined),
    'Work succeeds only with an exit that proves it.':
      ending?.outcome !== 'success' || !record.launch || record.exit?.cause === 'exited',
    'An attempt has a next one only if it is to be retried or rescheduled.': goesOn === (next !== undefined),
  };
}
