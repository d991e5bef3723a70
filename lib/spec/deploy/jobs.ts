import type { FunctionContext, FunctionResult } from './functions';

// What the scheduler and a job's function must agree on. A deployed bundle may be older than its installation.

/** The exports of a job's file. Each call of its function runs one of them. */
export type JobCall = 'start' | 'find' | 'check' | 'cancel';

/** Among the variables in the client context. */
export const JOB_VARIABLES = {
  call: 'LEEWARD_JOB_CALL',
  token: 'LEEWARD_JOB_TOKEN',
  since: 'LEEWARD_JOB_SINCE',
  id: 'LEEWARD_JOB_ID',
} as const;

export function jobCallIn(variables: Readonly<Record<string, string | undefined>>): JobCall | undefined {
  return variables[JOB_VARIABLES.call] as JobCall | undefined;
}

/** The name of the error with which a function says that its file does not export `find`. */
export const CANNOT_FIND = 'LeewardCannotFind';

/** A job that has been started. */
export interface StartedJob {
  /** The service's own name for it, of up to 500 characters. */
  readonly id: string;
  /** An `https` address at which a person can see it. */
  readonly link?: string;
}

/** `reason` is in the service's own words. A job that is queued, or is still stopping, is `running`. */
export type JobStatus<Output = unknown> =
  | { readonly state: 'running'; readonly reason?: string }
  | { readonly state: 'succeeded'; readonly output?: Output }
  | { readonly state: 'failed'; readonly reason: string };

/** What a call of `check` returns to the scheduler. An output that is no JSON must not hide that the job has ended. */
export interface CheckReply {
  readonly state: JobStatus['state'];
  readonly reason?: string;
  readonly result?: FunctionResult;
}

/** The last argument of each export of a job's file. */
export interface JobContext extends FunctionContext {
  /** 32 hex digits that belong to this job alone. Give them to the service as its idempotency token, a name or a tag. */
  readonly token: string;
  /** The job was not started before this time, which bounds a search for it. */
  readonly since: Date;
  /** Says that the service is at its rate or a quota, and did nothing. The call is made again, and spends no retry. */
  notReady(reason?: string): never;
}

type Awaitable<T> = T | Promise<T>;

/** What a job's file exports. */
export interface JobHandlers<Input = never, Output = unknown> {
  /** Called again only after `notReady()`, so it must not repeat a request of its own that may have succeeded. */
  start(input: Input, context: JobContext): Awaitable<StartedJob>;
  /** Looks for the job by `context.token`, after a `start` that threw or gave no answer. */
  find?(input: Input, context: JobContext): Awaitable<StartedJob | undefined>;
  check(id: string, input: Input, context: JobContext): Awaitable<JobStatus<Output>>;
  /** Asks the job to stop. It is repeated until `check` says that the job has ended. */
  cancel(id: string, input: Input, context: JobContext): unknown;
}
