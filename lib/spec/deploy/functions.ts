import type { Instant } from '../dag';

// What the scheduler and a task's function must agree on. A deployed bundle may be older than its installation.

/** The names of the errors with which a function, in any language, says something other than "I failed". */
export const SIGNALS = { skip: 'LeewardSkip', notReady: 'LeewardNotReady', fail: 'LeewardFail' } as const;

/** Among the variables in the client context. A bundled function ends itself after this long. */
export const TIMEOUT_VARIABLE = 'LEEWARD_TIMEOUT_MS';

/** Starts the name of each of a function's variables that holds a connection's id, a space and where its value is. */
export const CONNECTION_VARIABLE = 'LEEWARD_CONNECTION_';

export type FunctionResult =
  /** JSON, which may be cut a little past the output limit. */
  | { readonly returned: string }
  /** The error's name. `delayMs` replaces the task's own wait before its next try or check. */
  | { readonly threw: string; readonly message: string; readonly delayMs?: number };

export interface LogLine {
  readonly at: Instant;
  readonly text: string;
}

/** What a bundled function returns to Lambda. Its log comes too, since Lambda's own streams mix many calls. */
export interface BundleReply {
  readonly result: FunctionResult;
  readonly log: readonly LogLine[];
}

/** `ContainerBinding.target` of a function on AWS. */
export interface LambdaTarget {
  readonly functionArn: string;
  /** A `bundled` function answers with a `BundleReply`, and a user's `own` with its result alone. */
  readonly kind: 'bundled' | 'own';
  /** After this long Lambda has ended the call, whatever became of its caller. */
  readonly timeoutMs: number;
}

/** The second argument of a bundled handler. */
export interface FunctionContext {
  readonly dagId: string;
  readonly runId: string;
  readonly taskId: string;
  /** The task, with an index for each map around it: `report[2]`. */
  readonly instance: string;
  readonly tryNumber: number;
  /** The run's logical date in the DAG's time zone, as `2026-12-31`. */
  readonly ds: string;
  /** These three are ISO times in UTC. */
  readonly logicalDate: string;
  readonly intervalStart: string;
  readonly intervalEnd: string;
  /** Ends the task as skipped. */
  skip(reason?: string): never;
  /** Has a sensor check again after its interval. */
  notReady(reason?: string): never;
  /** Fails the task, whatever retries it has left. */
  fail(reason: string): never;
}
