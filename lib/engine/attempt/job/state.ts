import type { Instant } from '../../../spec/dag';
import type { JobCall } from '../../../spec/deploy/jobs';
import { HOUR } from '../../../spec/time';
import type { Lease } from '../../launch';

/** A job that cannot be asked about for this long raises an alarm, and a forced cancel may give it up. */
export const PATIENCE = HOUR;

/**
 * How far an attempt has got with its job. It goes round one loop: it rests until `lookAt`, waits for its turn at the
 * service's rate, makes one call of the job's function, and chooses the next call from the reply.
 */
export interface JobState {
  /** The call that is in progress, or else the next. While it is `start`, no earlier call has started anything. */
  readonly step: JobCall;
  /** Its place in the service's queue, while it waits for a turn. */
  readonly place?: string;
  /** The call in progress. `at` is when it was asked for, and then when it was leased. */
  readonly call?: { readonly token: string; readonly at: Instant; readonly lease?: Lease };
  readonly id?: string;
  readonly link?: string;
  /** What the service last said of the job, or of why it could not take it. */
  readonly reason?: string;
  /** Why the start may or may not have started the job, and since when that call has been over. */
  readonly doubt?: { readonly since: Instant; readonly why: string; readonly threw: boolean };
  /** What went wrong with the latest call. */
  readonly problem?: string;
  /** Since when every `check` or `find` has failed. */
  readonly failingSince?: Instant;
}
