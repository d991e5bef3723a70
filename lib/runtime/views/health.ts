import * as z from 'zod';
import { Time } from './time';

export const HealthView = z.object({
  /** The release of Leeward that answers. */
  version: z.string(),
  /** What is wrong, each with where to look. Empty when all is well. */
  problems: z.array(z.string()),
  /** Absent until a scheduler has swept. */
  lastTickAt: Time.optional(),
  /** When the wake-up that has waited longest was due. A few seconds ago is normal. */
  overdueSince: Time.optional(),
  /** Of the tasks that the caller may see, and that are ready but not yet running, the one that has waited longest. */
  oldestQueuedTask: z
    .object({
      dagId: z.string(),
      runId: z.string(),
      instance: z.string(),
      since: Time,
      /** Its run keeps it back, and records no time for that, so `since` is when the work before it ended. */
      estimated: z.boolean(),
    })
    .optional(),
  /** Not all that is under way was read, so a task that has waited longer may have been missed. */
  queuePartlyRead: z.literal(true).optional(),
  /** About how many messages the scheduler gave up on. */
  deadLetters: z.number(),
  /** The queues in which launches wait, after ECS has refused one. That is no fault. */
  launchLines: z.array(
    z.object({
      capacity: z.enum(['onDemand', 'spot']),
      reason: z.enum(['rate', 'quota']),
      detail: z.string(),
      since: Time,
      waiting: z.number(),
      /** More wait than were counted. */
      moreWaiting: z.boolean(),
    }),
  ),
});
export type HealthView = z.infer<typeof HealthView>;

/** It leaves out the message's body, which can hold an event's data or a task's variables. */
export const DeadLetter = z.object({
  id: z.string(),
  sentAt: Time,
  /** An `unreadable` one would only fail again, so it can be discarded but not redriven. */
  kind: z.enum(['timer', 'task_report', 'dag_event', 'alert', 'unreadable']),
  /** The record, attempt or event that it concerns. */
  about: z.string(),
  /** Why EventBridge could not deliver it. For any other, the scheduler's log has the reason under its id. */
  reason: z.string().optional(),
});
export type DeadLetter = z.infer<typeof DeadLetter>;

export const DeadLetterBatch = z.object({
  items: z.array(DeadLetter),
  /** The queue has more than one call reads. */
  more: z.boolean(),
});
export type DeadLetterBatch = z.infer<typeof DeadLetterBatch>;
