import * as z from 'zod';
import { Digest } from './digest';
import { RunSummary } from './runs';
import { Time } from './time';

export const ApprovalSummary = z.object({
  dagId: z.string(),
  runId: z.string(),
  instance: z.string(),
  tryNumber: z.number(),
  since: Time,
  /** Its first 200 characters. */
  prompt: z.string().optional(),
  digest: Digest,
});
export type ApprovalSummary = z.infer<typeof ApprovalSummary>;

export const FailureGroup = z.object({
  /** What kind of failure they share, in one sentence. */
  cause: z.string(),
  /** If a task exited with an error: its last line that names one, or else its last line, up to 300 characters. */
  errorLine: z.string().optional(),
  count: z.number(),
  /** How many of them are here only on presumption, because their logs have not been read yet. */
  unreadLogs: z.number().optional(),
  dagCount: z.number(),
  /** The latest ten. */
  runs: z.array(RunSummary),
});
export type FailureGroup = z.infer<typeof FailureGroup>;

/** `more` means that the list was not read to its end, so even an empty one is no proof that all is well. */
const some = <Item extends z.ZodType>(item: Item) => z.object({ items: z.array(item), more: z.boolean() });

export const Attention = z.object({
  /** Failures are counted from here. */
  since: Time,
  /** The most common cause first. A run that was cancelled on purpose is left out, unless its teardown failed. */
  failures: some(FailureGroup),
  lateRuns: some(RunSummary),
  lateDags: some(z.object({ dagId: z.string(), late: z.string() })),
  /** Runs that are due and have been queued for over fifteen minutes, oldest first. */
  stuckRuns: some(RunSummary),
  approvals: some(ApprovalSummary),
});
export type Attention = z.infer<typeof Attention>;
