import * as z from 'zod';
import { BackfillView } from './backfills';
import { Digest } from './digest';
import { RunSummary } from './runs';

/** A repair of many runs, which is fed in gradually. */
export const RepairProgress = BackfillView.pick({
  state: true,
  concurrency: true,
  by: true,
  createdAt: true,
  endedAt: true,
}).extend({
  repairId: z.string(),
  title: z.string(),
  dagIds: z.array(z.string()),
  /** How many runs it has. One that turns out not to be needed stops counting. */
  total: z.number(),
  active: z.array(z.object({ dagId: z.string(), runId: z.string() })),
  /** `passed` counts the runs that it left as they were, such as one whose input could not be refreshed. */
  counts: BackfillView.shape.counts,
});
export type RepairProgress = z.infer<typeof RepairProgress>;

export const RepairPlanView = z.object({
  /** How many runs it would repair. */
  count: z.number(),
  /** How many of those run only if what an earlier date hands on comes out differently. */
  ifChanged: z.number(),
  /** The first 200, in order. A stage starts when the one before has ended. */
  runs: z.array(
    RunSummary.pick({ dagId: true, runId: true, logicalDate: true, timezone: true }).extend({
      stage: z.number(),
      /** The first 20 that would run again, and how many would. */
      tasks: z.array(z.string()),
      taskCount: z.number(),
      ifChanged: z.literal(true).optional(),
    }),
  ),
  /** How many runs are left out, because the caller may not change them, or this repair cannot give them what they use. */
  blocked: z.number(),
  /** There are more runs than one repair takes. */
  more: z.boolean(),
  digest: Digest,
});
export type RepairPlanView = z.infer<typeof RepairPlanView>;

export const RepairStarted = RepairPlanView.extend({
  /** Absent if there was nothing to do. */
  repair: RepairProgress.optional(),
});
export type RepairStarted = z.infer<typeof RepairStarted>;
