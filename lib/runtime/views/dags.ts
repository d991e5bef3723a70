import * as z from 'zod';
import { TASK_TYPES } from '../../engine/kinds/table';
import { RUN_STATES } from '../../engine/states';
import { TRIGGER_RULES } from '../../spec/dag';
import { Time } from './time';

export const DagSummary = z.object({
  id: z.string(),
  description: z.string().optional(),
  owner: z.string().optional(),
  tags: z.array(z.string()),
  /** The roles that it is kept to, besides Admin. */
  access: z.object({ read: z.array(z.string()).readonly(), write: z.array(z.string()).readonly() }).optional(),
  /** As written, such as `0 6 * * *` or `every 90 seconds`. */
  schedule: z.string().optional(),
  /** The assets that it waits for, such as `orders and (eu or us)`. */
  assets: z.string().optional(),
  /** Its schedule and its assets each start runs. Otherwise a slot waits for the assets. */
  startsOn: z.literal('either').optional(),
  onEvent: z.boolean().optional(),
  /** A deadline that passed with no run, in one sentence. */
  late: z.string().optional(),
  timezone: z.string(),
  nextRunAt: Time.optional(),
  paused: z.boolean(),
  /** No stack deploys it any more. Its history stays. */
  retired: z.boolean(),
  /** The latest ten, newest first. */
  recentRuns: z.array(z.object({ runId: z.string(), state: z.enum(RUN_STATES), cancelled: z.boolean().optional() })),
  /** The last of its runs to end has failed. That run can have any date, as in a backfill. */
  lastEndedFailed: z.boolean().optional(),
});
export type DagSummary = z.infer<typeof DagSummary>;

export const TaskNode = z.object({
  id: z.string(),
  type: z.enum(TASK_TYPES),
  group: z.string().optional(),
  /** The ids of the sections around it, within its group, outermost first. */
  sections: z.array(z.string()).readonly().optional(),
  /** Always members of the same group. */
  after: z.array(z.string()),
  triggerRule: z.enum(TRIGGER_RULES),
  mapped: z.boolean(),
  role: z.enum(['setup', 'teardown']).optional(),
  owner: z.string().optional(),
  docs: z.string().optional(),
  /** Assets. */
  reads: z.array(z.string()).readonly().optional(),
  writes: z.array(z.string()).readonly().optional(),
});
export type TaskNode = z.infer<typeof TaskNode>;

export const DagView = DagSummary.extend({
  version: z.string(),
  /** The stack that deploys it. */
  source: z.string(),
  docs: z.string().optional(),
  paramsSchema: z.record(z.string(), z.unknown()).optional(),
  pause: z
    .object({
      by: z.string(),
      at: Time,
      reason: z.string().optional(),
      until: Time.optional(),
      holdsTasks: z.boolean(),
      /** The bulk action that made it. */
      batchId: z.string().optional(),
    })
    .optional(),
  tasks: z.array(TaskNode),
  /** The assets that it starts on or reads. */
  inputs: z.array(z.string()),
  /** The assets that it writes. */
  outputs: z.array(z.string()),
});
export type DagView = z.infer<typeof DagView>;

const SlotView = z.object({ logicalDate: Time, runAfter: Time });
export const SlotsView = z.object({
  next: z.array(SlotView),
  /** Among its latest hundred slots, newest first. */
  missed: z.array(SlotView),
  /** The slots that are due and that a DAG with `catchup` has yet to start, counted up to a thousand. */
  owed: z.object({ from: Time, count: z.number(), more: z.boolean() }).optional(),
});
export type SlotsView = z.infer<typeof SlotsView>;
