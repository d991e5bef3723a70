import * as z from 'zod';
import { DAG_STATES } from '../runtime/queries/dag-filter';
import { LIMITS } from '../spec/limits';
import type { JsonObject } from '../spec/values/json';
import { ApiFailure } from './failure';

// The fields that several operations share. Their bounds keep every key within what a store accepts.
// Queries and bodies are strict objects, so that a misspelt field is refused.

export const text = (longest: number) => z.string().min(1).max(longest);
export const count = (most: number) => z.coerce.number().int().min(1).max(most);
export const flag = z.stringbool({ truthy: ['true'], falsy: ['false'] }).meta({ type: 'boolean' });
export const cursor = text(1000);
export const time = z.iso.datetime({ offset: true });
export const localTime = text(64);
export const order = z.enum(['asc', 'desc']);
export const description = z.string().optional().describe('Shown in lists.');
export const dryRun = z.boolean().optional().describe('Show what would change, and change nothing.');
export const taskIds = z
  .array(text(2 * LIMITS.pathLength))
  .min(1)
  .max(LIMITS.mapItems);

/** Passed on as it came: `z.record` would rebuild the object, and lose a key called `__proto__`. */
export const params = z
  .custom<JsonObject>((value) => typeof value === 'object' && value !== null && !Array.isArray(value), {
    error: 'Expected a JSON object',
  })
  .meta({ type: 'object', description: "Checked against the DAG's parameter schema." });

/** Every `{field}` that a path can have. */
export const PATH_FIELDS = {
  dagId: text(LIMITS.idLength),
  runId: text(250),
  instance: text(2 * LIMITS.pathLength).describe("A task's id, then an index for each map around it: `load[3]`."),
  tryNumber: count(1_000_000_000),
  backfillId: text(100),
  repairId: text(100),
  version: text(64),
  pool: text(LIMITS.idLength),
  connectionId: text(LIMITS.idLength),
  key: text(LIMITS.idLength),
  user: text(128).regex(/^\S+$/, 'Expected a name with no space'),
};
export type PathValues = z.output<z.ZodObject<typeof PATH_FIELDS>>;

/** The fields of a path, in order, each with its schema. */
export function fieldsIn(path: string): Record<string, z.ZodType> {
  const known: Record<string, z.ZodType> = PATH_FIELDS;
  const fields = [...path.matchAll(/\{(\w+)\}/g)].map(([, name = '']) => {
    if (!known[name]) throw new Error(`The path ${path} has the unknown field "${name}". Add it to PATH_FIELDS.`);
    return [name, known[name]] as const;
  });
  return Object.fromEntries(fields);
}

export const Noted = z.strictObject({ note: z.string().max(1000).optional().describe('Why, for the audit trail.') });

export const Repeatable = Noted.extend({
  idempotencyKey: text(128).optional().describe('Requests that share a key act once.'),
});

export const ifPreview = text(64)
  .optional()
  .describe(
    'The `digest` of a preview. If the request would now do anything else, it is refused with the new preview.',
  );

export const ifUnchanged = ifPreview.describe(
  'The `digest` of the entry that this replaces, or `absent` for a new one. If it has changed, this is refused.',
);

export const Confirmable = Repeatable.extend({ ifPreview });

export const Previewable = Confirmable.extend({ dryRun });

export const DagSelection = z.strictObject({
  search: text(200).optional().describe('Words that must all be in its id, description, owner or tags.'),
  pattern: text(200).optional().describe('Of its id, where `*` stands for any text.'),
  tag: text(200).optional(),
  owner: text(200).optional(),
  state: z.enum(DAG_STATES).optional().describe('`failing` means that its latest run to end has failed.'),
});

export const PageQuery = z.strictObject({
  limit: count(500).default(50),
  after: cursor.optional().describe('The `next` of the page before.'),
});

export const TimedQuery = PageQuery.extend({ from: time.optional(), to: time.optional() });

export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({
    items: z.array(item).readonly(),
    next: z.string().optional().describe('Absent at the end. A page can be short, or empty, and still have one.'),
  });
}

export const instantIf = (time: string | undefined) => (time === undefined ? undefined : Date.parse(time));

/** The same request, with its `from` and `to` as instants. */
export function withInstants<Request extends { from?: string; to?: string }>({ from, to, ...rest }: Request) {
  if (from && to && Date.parse(to) < Date.parse(from))
    throw new ApiFailure('invalid', 'to: It is before from. Swap them.', 'to');
  return { ...rest, from: instantIf(from), to: instantIf(to) };
}
