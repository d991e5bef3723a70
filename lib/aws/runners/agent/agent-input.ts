import * as z from 'zod';
import type { Notes, QuestionCall, WorkCall } from '../../../engine/fleet/protocol';

// A step can do whatever its agent can, so nothing that an agent sends or stores is taken on trust.

const text = z.string();
const id = text.max(1_000);
const time = z.int().min(0).max(8e15);

const exit = z.object({
  cause: z.enum([
    'exited',
    'out_of_memory',
    'timeout',
    'stopped',
    'lost',
    'missing_secret',
    'failed_to_start',
    'configuration',
  ]),
  exitCode: z.int().optional(),
  result: z
    .union([z.object({ returned: text }), z.object({ threw: text, message: text, delayMs: z.number().optional() })])
    .optional(),
  detail: text.transform((detail) => detail.slice(0, 1_000).toWellFormed()).optional(),
  at: time,
});

const progress = {
  ended: z.array(z.object({ id, startedAt: time, outputLines: z.array(text).optional(), exit })).max(100),
  running: id.optional(),
};

export const agentEvent = z.object({ container: text, identity: z.record(text, text), call: text });

export const agentCall: z.ZodType<WorkCall | QuestionCall> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('question'), step: id, question: z.json() }),
  z.object({
    type: z.literal('work'),
    ...progress,
    returned: z.array(id).max(100),
    retiring: z.literal(true).optional(),
    cannotNote: z.literal(true).optional(),
  }),
]);

/** They pass through their fleet's outbox, so they must be about as small as an agent keeps them. */
export const agentNotes: z.ZodType<Notes> = z
  .object(progress)
  .refine((notes) => JSON.stringify(notes).length < 64 * 1024);
