import * as z from 'zod';
import { TASK_STATES } from '../../engine/states';
import { Digest } from './digest';
import { Time } from './time';

export const OutputLeftOut = z
  .literal(true)
  .optional()
  .describe('The output is over 200 KiB, or is made from one that is. Read it by itself.');

export const OutputView = z.object({ output: z.unknown() });
export type OutputView = z.infer<typeof OutputView>;

export const AttemptView = z.object({
  instance: z.string(),
  tryNumber: z.number(),
  state: z.enum(TASK_STATES),
  /** One word for how it ended, such as `exited` or `out_of_memory`. */
  cause: z.string().optional(),
  /** How it ended, or what it waits for, in plain words. */
  message: z.string().optional(),
  exitCode: z.number().optional(),
  createdAt: Time,
  launchedAt: Time.optional(),
  startedAt: Time.optional(),
  endedAt: Time.optional(),
  retryAt: Time.optional(),
  output: z.unknown().optional(),
  outputLeftOut: OutputLeftOut,
  hasLog: z.boolean(),
  container: z
    .object({
      image: z.string(),
      imageDigest: z.string().optional(),
      shell: z.boolean(),
      command: z.array(z.string()),
      /** Called in place of the command. Arguments of over 4 KiB are left out. */
      python: z.object({ function: z.string(), arguments: z.unknown().optional() }).optional(),
      environment: z.record(z.string(), z.string()),
      cpu: z.number(),
      memoryMiB: z.number(),
      spot: z.boolean(),
    })
    .optional(),
  /** On a step that an agent ran: its container, which other steps of its run may share, and when that was launched. */
  agent: z.object({ container: z.string(), launchedAt: Time }).optional(),
  /** On a function task. An input of over 4 KiB is left out. */
  function: z.object({ name: z.string(), input: z.unknown().optional(), timeoutMs: z.number() }).optional(),
  /** On a job. It has no id until it has started, and `reason` is the service's own. An input of over 4 KiB is left out. */
  job: z
    .object({
      id: z.string().optional(),
      link: z.string().optional(),
      reason: z.string().optional(),
      input: z.unknown().optional(),
    })
    .optional(),
  /** On an approval or a callback. */
  question: z
    .object({
      prompt: z.string().optional(),
      digest: Digest,
      approvers: z.array(z.string()),
      schema: z.record(z.string(), z.unknown()).optional(),
      expiresAt: Time.optional(),
    })
    .optional(),
});
export type AttemptView = z.infer<typeof AttemptView>;

export const LogView = z.object({
  lines: z.array(z.object({ at: Time, text: z.string() })),
  after: z.string().optional(),
  before: z.string().optional(),
  /** The attempt has ended. On AWS its last lines can still take a few seconds to arrive. */
  ended: z.boolean(),
});
export type LogView = z.infer<typeof LogView>;
