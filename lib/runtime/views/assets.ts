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
