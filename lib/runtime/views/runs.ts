import * as z from 'zod';
import { RUN_STATES, TASK_STATES } from '../../engine/states';
import { BLOCKERS } from '../../engine/why/blocker';
import { RUN_TYPES } from '../../spec/dag';
import { OutputLeftOut } from './attempts';
import { TaskNode } from './dags';
import { Digest } from './digest';
import { Time } from './time';

export const RunSummary = z.object({
  dagId: z.string(),
  runId: z.string(),
  type: z.enum(RUN_TYPES),
  state: z.enum(RUN_STATES),
  logicalDate: Time,
  /** Its DAG's time zone, in which the logical date has its meaning. */
  timezone: z.string(),
  createdAt: Time,
  /** A run that is cleared after it has ended starts again. */
  startedAt: Time.optional(),
  endedAt: Time.optional(),
  /** When it stopped running, if a mark has changed its result and its `endedAt` since. */
  ranUntil: Time.optional(),
  /** It was cancelled or has timed out, and waits for its containers to stop and its teardowns to run. */
  stopping: z.boolean().optional(),
  /** A person cancelled it. It ends as `failed`, and keeps this flag unless a teardown fails. */
  cancelled: z.boolean().optional(),
  /** Why it failed, in one sentence. */
  error: z.string().optional(),
  /** The first deadline that it missed, in one sentence. */
  late: z.string().optional(),
  /** How many of its task instances used a result that has since been redone. */
  stale: z.number().optional(),
});
export type RunSummary = z.infer<typeof RunSummary>;

export const InstanceView = z.object({
  /** `load`, or `load[3]` inside a map. */
  id: z.string(),
  task: z.string(),
  state: z.enum(TASK_STATES),
  tries: z.number(),
  /** It, or something inside it, used a result that has since been redone. */
  stale: z.boolean().optional(),
  /** What a mapped item is called. */
  name: z.string().optional(),
  /** On a map that has expanded: how many items are in each state. */
  items: z.partialRecord(z.enum(TASK_STATES), z.number()).optional(),
  /** On a branch that has decided: the tasks it chose. */
  chose: z.array(z.string()).optional(),
  /** Why it failed without an attempt, as when a branch's condition names a missing field. */
  error: z.string().optional(),
});
export type InstanceView = z.infer<typeof InstanceView>;

export const RunView = RunSummary.extend({
  /** Changes whenever the run does. */
  revision: z.number(),
  version: z.string(),
  intervalStart: Time,
  intervalEnd: Time,
  triggeredBy: z.string().optional(),
  /** When a repair last made it run again after it had ended. Earlier attempts are not part of its duration. */
  reopenedAt: Time.optional(),
  /** The instance that `error` is about. */
  failedInstance: z.string().optional(),
  params: z.record(z.string(), z.unknown()),
  /** The graph of the run's own version. */
  tasks: z.array(TaskNode),
  /** Every instance outside a map, and each such map as a whole. */
  instances: z.array(InstanceView),
  /** Up to 500 instances that ran before the run moved to a version without them. Their tries can still be read. */
  removed: z.array(z.string()).optional(),
});
export type RunView = z.infer<typeof RunView>;

export const RepairView = z.object({
  /** How many instances change state at once. Others may follow as the run goes on. */
  count: z.number(),
  /** The first 500. */
  changes: z.array(
    z.object({
      instance: z.string(),
      from: z.enum(TASK_STATES),
      to: z.enum(TASK_STATES),
      stopsContainer: z.boolean(),
      /** The version that the run moves to adds its task, or removes it. These come first. */
      version: z.enum(['adds', 'removes']).optional(),
    }),
  ),
  digest: Digest,
});
export type RepairView = z.infer<typeof RepairView>;

export const WhyView = z.object({
  blocker: z.enum(BLOCKERS),
  /** One sentence: what holds it up, and what clears that. */
  message: z.string(),
  /** On a run that has ended, and mostly waited for containers to start: what `warm` would save. */
  advice: z.string().optional(),
  /** The state of the instance that was asked about. It can differ from that of its last attempt. */
  state: z.enum(TASK_STATES).optional(),
  /** Where to look next. */
  see: z
    .object({
      dagId: z.string().optional(),
      runId: z.string().optional(),
      instance: z.string().optional(),
      pool: z.string().optional(),
      asset: z.string().optional(),
    })
    .optional(),
});
export type WhyView = z.infer<typeof WhyView>;

/** The result of a run as `leeward run --json` prints it. `tasks` has an entry for every instance. */
export const RunResult = RunSummary.pick({ dagId: true, runId: true, state: true }).extend({
  tasks: z.record(
    z.string(),
    InstanceView.pick({ state: true, tries: true }).extend({
      output: z.unknown(),
      outputLeftOut: OutputLeftOut,
      error: z.string().nullable(),
    }),
  ),
});
export type RunResult = z.infer<typeof RunResult>;
