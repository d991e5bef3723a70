import * as z from 'zod';
import { Time } from './time';

export const AssetSummary = z.object({ name: z.string(), updates: z.number(), updatedAt: Time.optional() });
export type AssetSummary = z.infer<typeof AssetSummary>;

export const AssetView = AssetSummary.extend({
  /** The latest fifty, newest first. Each has either a run and task, or `by`. */
  latest: z.array(
    z.object({
      at: Time,
      logicalDate: Time.optional(),
      intervalStart: Time.optional(),
      intervalEnd: Time.optional(),
      dagId: z.string().optional(),
      runId: z.string().optional(),
      task: z.string().optional(),
      by: z.string().optional(),
    }),
  ),
  dags: z.array(
    z.object({ dagId: z.string(), startsIt: z.boolean(), reads: z.array(z.string()), writes: z.array(z.string()) }),
  ),
  next: z.string().optional(),
});
export type AssetView = z.infer<typeof AssetView>;

export const PartitionCalendar = z.object({
  name: z.string(),
  /** That of the schedule on which it is written, or else UTC. */
  timezone: z.string(),
  /** About how long a cell is. A page has a month of hours, a year of days or ten years of months. */
  unit: z.enum(['hour', 'day', 'month']),
  /** The first date of this page, of the page before and of the page after. */
  from: z.string(),
  earlier: z.string(),
  later: z.string(),
  /** In order. Time for which nothing is written, tried or due has no cell. */
  cells: z.array(
    z.object({
      start: Time,
      end: Time,
      /** Its start in that time zone, such as `2030-11-03T01:00-0500`. */
      local: z.string(),
      state: z.enum(['present', 'stale', 'running', 'failed', 'missing']),
      /** The run that explains its state. */
      run: z.object({ dagId: z.string(), runId: z.string() }).optional(),
    }),
  ),
});
export type PartitionCalendar = z.infer<typeof PartitionCalendar>;
