import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import type { JsonSchema } from '../../../lib/spec/dag';
import { ValueError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import { checkJson } from '../../../lib/spec/values/check-json';
import type { Path } from '../../../lib/spec/values/expression';
import { fieldName } from '../../../lib/spec/values/field-name';
import { isList, isObject, type Json } from '../../../lib/spec/values/json';
import { applySchema } from '../../../lib/spec/values/schema';
import { fixed } from '../../synthesis/checks';
import { GivenSchema } from './given-schema';
import { keywordsOf, type Refuse } from './zod-checks';
import { hasFunctionDefault } from './zod-default';

type ZodSchema = z.core.$ZodType;

/** The position of a sub-schema within the whole schema. */
interface SchemaPosition {
  readonly path: Path;
  readonly closed: boolean;
  readonly ancestors: readonly ZodSchema[];
  /** Only an object's field can be absent, so only there does a default ever apply. */
  readonly isField: boolean;
  /** Ajv fills no defaults while it is trying a union's options. */
  readonly inUnion: boolean;
}

/**
 * The JSON Schema of what a zod schema takes as input. `closed` makes a plain `z.object` refuse unknown keys.
 *
 * zod's own converter drops what it cannot express. This one knows a list of parts that `applySchema`
 * treats as zod would, and refuses the rest, including whatever later versions of zod add.
 */
export function toJsonSchema(schema: z.ZodType, { closed = false }: { closed?: boolean } = {}): JsonSchema {
  if (schema instanceof GivenSchema) return schema.json;
  return fixed('its schema', convert(schema, { path: [], closed, ancestors: [], isField: false, inUnion: false }));
}

const NO_CODE = 'Do that in a task, since no code runs when a value is checked.';

const REFUSED: Readonly<Record<string, readonly [what: string, advice: string]>> = {
  pipe: ['a transform, pipe, preprocess or codec', NO_CODE],
  transform: ['a transform', NO_CODE],
  custom: ['z.custom() or z.instanceof()', NO_CODE],
  catch: ['.catch()', 'Use .default() for a missing value; a wrong one is always an error.'],
  date: ['z.date()', 'Use z.iso.date() or z.iso.datetime().'],
  bigint: ['z.bigint()', 'Use z.int(), or a string.'],
  map: ['z.map()', 'Use z.record().'],
  set: ['z.set()', 'Use z.array().'],
  intersection: ['an intersection', 'Combine objects with .extend().'],
  template_literal: ['z.templateLiteral()', 'Use z.string().regex().'],
};

function refuser({ path }: SchemaPosition): Refuse {
  return (what, advice) => {
    const subject = path.length > 0 ? fieldName(path) : 'The schema';
    throw new ValueError(`${subject} uses ${what}, which a stored schema cannot keep. ${advice}`);
  };
}

function convert(schema: ZodSchema, outer: SchemaPosition): JsonSchema {
  const refuse = refuser(outer);
  if (!schema?._zod) refuse('something other than a zod 4 schema', "Build it with `import * as z from 'zod'`.");
  if (outer.ancestors.includes(schema) || outer.ancestors.length > 4 * LIMITS.valueNesting) {
    refuse('recursion', 'Use z.unknown() for that part: it takes any JSON.');
  }
  if ('coerce' in schema._zod.def && schema._zod.def.coerce) refuse('z.coerce', 'Use the plain type.');
  const place = { ...outer, ancestors: [...outer.ancestors, schema] };
  return { ...structureOf(schema, place), ...keywordsOf(schema, refuse), ...annotationsOf(schema) };
}

function structureOf(schema: ZodSchema, place: SchemaPosition): JsonSchema {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'string':
    case 'number':
    case 'boolean':
    case 'null':
      return { type: def.type };
    case 'any':
    case 'unknown':
      return {};
    case 'enum':
    case 'literal':
      return choices([...(schema._zod.values ?? [])], place);
    case 'array':
      return { type: 'array', items: convert(def.element, inside(place, '*')) };
    case 'tuple':
      return tuple(def, place);
    case 'object':
      return object(def, place);
    case 'record':
      return record(def, place);
    case 'union':
      return union(def, place);
    case 'nullable':
      return nullable(def.innerType, place);
    case 'optional': {
      const inner = convert(def.innerType, place);
      return isOptional(def.innerType) ? inner : withoutDefault(inner);
    }
    case 'nonoptional':
    case 'readonly':
      return convert(def.innerType, place);
    case 'lazy':
      return convert(def.getter(), place);
    case 'default':
    case 'prefault':
      return withDefault(schema, def, place);
    default: {
      const [what, advice] = REFUSED[def.type] ?? [`z.${def.type}()`, 'Use a type that JSON has.'];
      return refuser(place)(what, advice);
    }
  }
}

function inside(place: SchemaPosition, step: string | number, isField = false): SchemaPosition {
  return { ...place, path: [...place.path, step], isField };
}

function annotationsOf(schema: ZodSchema): JsonSchema {
  const { title, description } = (schema as Partial<z.ZodType>).meta?.() ?? {};
  return { ...(title ? { title } : {}), ...(description ? { description } : {}) };
}

function choices(values: readonly unknown[], place: SchemaPosition): JsonSchema {
  const isJson = (value: unknown): value is Json =>
    value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
  if (values.length === 0 || !values.every(isJson)) {
    return refuser(place)('a choice that JSON cannot make', 'List strings, finite numbers, booleans or null.');
  }
  const [type, ...otherTypes] = new Set(values.map((value) => (value === null ? 'null' : typeof value)));
  const [only = null] = values;
  return {
    ...(type && otherTypes.length === 0 ? { type } : {}),
    ...(values.length === 1 ? { const: only } : { enum: values }),
  };
}

function tuple({ items, rest }: z.core.$ZodTupleDef, place: SchemaPosition): JsonSchema {
  const prefixItems = items.map((item, index) => {
    const at = inside(place, index);
    const converted = convert(item, at);
    // Before a rest element, zod lets even z.unknown() be missing.
    if (isOptional(item) || (rest && takesUndefined(item))) {
      refuser(at)('an optional tuple item', 'Use an object, or a type that must be present.');
    }
    return converted;
  });
  return {
    type: 'array',
    ...(items.length > 0 ? { prefixItems, minItems: items.length } : {}),
    ...(rest ? { items: convert(rest, inside(place, '*')) } : { maxItems: items.length }),
  };
}

function object({ shape, catchall }: z.core.$ZodObjectDef, place: SchemaPosition): JsonSchema {
  const known = fields(Object.entries(shape), place);
  if (catchall ? catchall._zod.def.type === 'never' : place.closed) return { ...known, additionalProperties: false };
  return catchall ? { ...known, additionalProperties: convert(catchall, inside(place, '*')) } : known;
}

function isOptional(schema: ZodSchema): boolean {
  return schema._zod.optin !== undefined;
}

function takesUndefined(schema: ZodSchema): boolean {
  return !('issues' in schema['~standard'].validate(undefined));
}

/** For a default that `.required()` has overridden. */
function withoutDefault({ default: _overridden, ...schema }: JsonSchema): JsonSchema {
  return schema;
}

function fields(
  shape: readonly (readonly [string, ZodSchema])[],
  place: SchemaPosition,
  mayBeAbsent = isOptional,
): JsonSchema {
  const required: string[] = [];
  const properties = shape.map(([name, field]) => {
    const at = inside(place, name, true);
    const converted = convert(field, at);
    const hasDefault = 'default' in converted;
    // Ajv skips the first, and takes an inherited `constructor` or `toString` for a value that is present.
    if (name === '__proto__' || (hasDefault && name in Object.prototype)) {
      refuser(at)('a name that every JavaScript object has', 'Rename the field.');
    }
    if (mayBeAbsent(field)) return [name, converted];
    required.push(name);
    return [name, withoutDefault(converted)];
  });
  return { type: 'object', properties: Object.fromEntries(properties), ...(required.length > 0 ? { required } : {}) };
}

function record(def: z.core.$ZodRecordDef, place: SchemaPosition): JsonSchema {
  const refuse = refuser(place);
  if (def.mode === 'loose') refuse('z.looseRecord()', 'Use z.record().');
  const keys = convert(def.keyType, inside(place, '*'));
  if (keys.type !== 'string') refuse('record keys that are not strings', 'Use z.string() or z.enum() for the keys.');

  const names = def.keyType._zod.values;
  if (names && !('partial' in def && def.partial)) {
    const shape = [...names].map((name) => [String(name), def.valueType] as const);
    // Unlike an object, a record asks its value's schema about a missing key.
    return { ...fields(shape, place, takesUndefined), additionalProperties: false };
  }
  return {
    type: 'object',
    ...(Object.keys(keys).length > 1 ? { propertyNames: keys } : {}),
    additionalProperties: convert(def.valueType, inside(place, '*')),
  };
}

function union(def: z.core.$ZodUnionDef, place: SchemaPosition): JsonSchema {
  const tag = 'discriminator' in def ? String(def.discriminator) : undefined;
  if (tag === undefined && def.inclusive === false) refuser(place)('z.xor()', 'Use z.union().');
  if (def.options.length === 0) refuser(place)('a union with no options', 'Add one.');

  if (tag !== undefined) {
    // Ajv goes straight to the option that a string tag names, so there it does fill defaults.
    const oneOf = def.options.map((option) => convert(option, place));
    if (oneOf.every((option) => hasStringTag(option, tag))) {
      return { type: 'object', discriminator: { propertyName: tag }, oneOf };
    }
  }
  if (def.options.length > LIMITS.unionOptions) {
    const what = `a union of ${def.options.length} options, over the limit of ${LIMITS.unionOptions}`;
    refuser(place)(what, 'Use z.enum() for a choice of strings.');
  }
  return { anyOf: def.options.map((option) => convert(option, { ...place, inUnion: true })) };
}

function hasStringTag({ type, properties, required }: JsonSchema, tag: string): boolean {
  const field = isObject(properties) ? properties[tag] : undefined;
  if (type !== 'object' || !isObject(field) || !isList(required) || !required.includes(tag)) return false;
  return [field.enum ?? field.const].flat().every((name) => typeof name === 'string' && name && !(name in {}));
}

/**
 * Widens the schema itself, since a union with null would stop Ajv from filling the defaults inside it.
 * A discriminated `oneOf` needs no option for null: Ajv applies it to objects only.
 */
function nullable(inner: ZodSchema, place: SchemaPosition): JsonSchema {
  const { const: only, ...schema } = convert(inner, place);
  const values = only === undefined ? schema.enum : [only];
  return {
    ...schema,
    ...(schema.type ? { type: [...new Set([schema.type, 'null'].flat())] } : {}),
    ...(isList(values) ? { enum: [...new Set([...values, null])] } : {}),
    ...(isList(schema.anyOf) ? { anyOf: [...schema.anyOf, { type: 'null' }] } : {}),
  };
}

function withDefault(
  schema: ZodSchema,
  def: z.core.$ZodDefaultDef | z.core.$ZodPrefaultDef,
  place: SchemaPosition,
): JsonSchema {
  const refuse = refuser(place);
  const inner = convert(def.innerType, place);
  if (place.inUnion) {
    refuse('a default inside a union', 'Move it outside, or use z.discriminatedUnion() with a required string tag.');
  }
  if (!place.isField) refuse('a default that is not on a field of an object', 'Remove it, or move it to a field.');
  if (hasFunctionDefault(schema as z.ZodDefault)) {
    refuse('a function as its default', 'It would run once, at synthesis. Give a value; for the day, use dag.run.ds.');
  }

  let value: Json;
  let filled: Json;
  try {
    value = JSON.parse(JSON.stringify(checkJson(def.defaultValue)));
    filled = applySchema(inner, value);
  } catch (cause) {
    if (!(cause instanceof ValueError)) throw cause;
    throw new ValueError(`${fieldName(place.path)} has a default that it would refuse. ${cause.message}`, { cause });
  }
  // zod hands a default over as it is, where Ajv goes on to fill the defaults inside it.
  if (def.type === 'default' && !isDeepStrictEqual(filled, value)) {
    refuse('a default that leaves out fields with defaults of their own', 'Write them out, or use .prefault().');
  }
  return { ...inner, default: filled };
}
