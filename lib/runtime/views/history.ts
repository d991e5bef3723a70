import * as z from 'zod';
import { TASK_STATES } from '../../engine/states';
import { AttemptView } from './attempts';
import { TaskNode } from './dags';
import { RunSummary } from './runs';
import { Time } from './time';

export const Grid = z.object({
  /** The rows: every task outside a map, first the current version's and then those that only these runs have. */
  tasks: z.array(TaskNode.pick({ id: true, group: true, sections: true, mapped: true })),
  /** The columns, newest first. `states` has an entry for each row, which is null if the run has no such task. */
  runs: z.array(
    RunSummary.omit({ error: true }).extend({
      version: z.string(),
      states: z.array(z.enum(TASK_STATES).nullable()),
      /** The positions of the rows whose results are stale. */
      staleRows: z.array(z.number()).optional(),
    }),
  ),
  next: z.string().optional(),
});
export type Grid = z.infer<typeof Grid>;

/** An attempt waits from `createdAt`, is provisioned from `launchedAt`, and runs from `startedAt`. */
export const AttemptSpan = AttemptView.pick({
  instance: true,
  tryNumber: true,
  state: true,
  cause: true,
  createdAt: true,
  launchedAt: true,
  startedAt: true,
  endedAt: true,
  agent: true,
}).extend({
  cpu: z.number().optional(),
  memoryMiB: z.number().optional(),
  spot: z.boolean().optional(),
  isFunction: z.boolean().optional(),
});
export type AttemptSpan = z.infer<typeof AttemptSpan>;

/** It is billed from its launch to its end, whether or not it had a step to run. */
export const WarmContainer = z.object({
  /** As in an attempt's `agent`. */
  container: z.string(),
  launchedAt: Time,
  endedAt: Time.optional(),
  cpu: z.number(),
  memoryMiB: z.number(),
});
export type WarmContainer = z.infer<typeof WarmContainer>;

export const VersionSummary = z.object({ version: z.string(), deployedAt: Time });
export type VersionSummary = z.infer<typeof VersionSummary>;

export const Change = z.object({
  kind: z.enum(['added', 'removed', 'changed']),
  /** Absent for a change to the whole DAG. */
  task: z.string().optional(),
  message: z.string(),
  /** The two sides, when they are too long for the message. */
  before: z.string().optional(),
  after: z.string().optional(),
});
export type Change = z.infer<typeof Change>;

export const SinceSuccess = z.object({
  /** Absent if the task has not succeeded in the hundred runs before. */
  lastSuccess: z.object({ runId: z.string(), logicalDate: Time, version: z.string() }).optional(),
  changes: z.array(Change),
});
export type SinceSuccess = z.infer<typeof SinceSuccess>;
