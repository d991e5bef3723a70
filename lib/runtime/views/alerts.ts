import * as z from 'zod';

export const DestinationView = z.object({
  label: z.string(),
  waiting: z.number().describe('How many alerts it has yet to send.'),
  deliveredAt: z.string().optional(),
  failing: z.object({ since: z.string(), reason: z.string() }).optional(),
  lastTest: z
    .object({ id: z.string(), delivered: z.boolean().optional().describe('Absent until it has answered.') })
    .optional(),
});
export type DestinationView = z.infer<typeof DestinationView>;
