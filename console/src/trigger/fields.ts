/**
 * One parameter in the trigger form. What someone types stays text until it reaches the API, which either
 * holds it exactly or refuses it. Parsing it here would round a large number without a word.
 */
export interface Field {
  readonly name: string;
  /** A `string` field holds the value itself. The others hold JSON. */
  readonly kind: 'string' | 'number' | 'choice' | 'json';
  readonly choices: readonly { readonly label: string; readonly text: string }[];
  /** Such as `integer, 1 to 10`. */
  readonly expects: string;
  readonly description?: string;
  readonly required: boolean;
  readonly defaultText?: string;
  /** What is sent, as JSON, when it is left empty. Without this, it is left out. */
  readonly whenEmpty?: string;
}

/** The text of each field that has been given one. The others are left out, so the DAG's defaults apply. */
export type Entries = ReadonlyMap<string, string>;

type Schema = Readonly<Record<string, unknown>>;

const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function fieldsOf(schema: Schema | undefined): Field[] {
  const required = Array.isArray(schema?.required) ? schema.required : [];
  return Object.entries(isSchema(schema?.properties) ? schema.properties : {}).map(([name, value]) => {
    const { property, nullable } = withoutNull(isSchema(value) ? withInputType(value) : {});
    const values = property.type === 'boolean' && !('const' in property) ? [true, false] : property.enum;
    const kind = Array.isArray(values) ? 'choice' : kindOf(property.type);
    const isRequired = required.includes(name) && !('default' in property);
    // Leaving it out would bring back its default, which the person has just deleted, or would be refused.
    const needsValue = isRequired || (property.default ?? null) !== null;
    const emptyString = kind === 'string' && 'default' in property && needsValue ? '""' : undefined;
    const whenEmpty = kind === 'choice' ? undefined : nullable && needsValue ? 'null' : emptyString;
    return {
      name,
      kind,
      choices: (Array.isArray(values) ? [...values, ...(nullable ? [null] : [])] : []).map((choice) => ({
        label: typeof choice === 'string' ? choice : JSON.stringify(choice),
        text: JSON.stringify(choice),
      })),
      expects: kind === 'choice' ? '' : expectation(property, kind),
      description: typeof property.description === 'string' ? property.description : undefined,
      required: isRequired && whenEmpty === undefined,
      defaultText: 'default' in property ? textOf(kind, property.default) : undefined,
      whenEmpty,
    };
  });
}

/** A parameter that takes any value may still say which control suits it, as Airflow's do. */
function withInputType(schema: Schema): Schema {
  return schema.inputType ? { ...schema, type: schema.inputType } : schema;
}

/** A value that may be null gets the control of its other type. */
function withoutNull(schema: Schema): { property: Schema; nullable: boolean } {
  const { anyOf, ...own } = schema;
  const options = Array.isArray(own.type) ? own.type.map((type) => ({ type })) : Array.isArray(anyOf) ? anyOf : [];
  const others = options.filter((option) => option?.type !== 'null');
  if (options.length !== 2 || others.length !== 1) return { property: schema, nullable: false };
  return { property: { ...others[0], ...own, type: others[0].type }, nullable: true };
}

function kindOf(type: unknown): Field['kind'] {
  if (type === 'string') return 'string';
  return type === 'number' || type === 'integer' ? 'number' : 'json';
}

function expectation({ type, format, minimum, maximum }: Schema, kind: Field['kind']): string {
  if (kind === 'json') return typeof type === 'string' ? `JSON ${type}` : 'JSON';
  // zod bounds every integer by the safe range, which says nothing to a reader.
  const [least, most] = [minimum, maximum].map((bound) =>
    typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER ? bound : undefined,
  );
  if (least !== undefined && most !== undefined) return `${type}, ${least} to ${most}`;
  if (least !== undefined) return `${type}, at least ${least}`;
  return most === undefined ? String(format ?? type) : `${type}, at most ${most}`;
}

function textOf(kind: Field['kind'], value: unknown): string {
  if (kind === 'string' && typeof value === 'string') return value;
  if (value === null && (kind === 'string' || kind === 'number')) return '';
  const text = JSON.stringify(value);
  return text.length > 50 && kind === 'json' ? JSON.stringify(value, null, 2) : text;
}

/** The entries that repeat an earlier run's parameters, or undefined if the fields cannot hold them exactly. */
export function entriesFor(fields: readonly Field[], params: Schema): Entries | undefined {
  const entries = new Map<string, string>();
  for (const [name, value] of Object.entries(params)) {
    const field = fields.find((candidate) => candidate.name === name);
    if (!field) return undefined;
    const text = textOf(field.kind, value);
    const isDefault = text === field.defaultText && (value === null) === (field.whenEmpty === undefined);
    if (isBlank(field, text) && isDefault) continue;
    if (field.kind !== 'json' && jsonOf(field, text) !== JSON.stringify(value)) return undefined;
    if (field.kind === 'choice' && !field.choices.some((choice) => choice.text === text)) return undefined;
    if (text !== field.defaultText || isBlank(field, text)) entries.set(name, text);
  }
  return entries;
}

const isBlank = ({ kind }: Field, text: string) => (kind === 'string' ? text : text.trim()) === '';

/** Undefined for a field that is left out. */
function jsonOf(field: Field, text: string | undefined): string | undefined {
  if (text === undefined) return field.defaultText === undefined ? field.whenEmpty : undefined;
  if (isBlank(field, text)) return field.whenEmpty;
  return field.kind === 'string' ? JSON.stringify(text) : text.trim();
}

/** Checks only that the text can be sent. The API checks it against the schema. */
export function faultIn(field: Field, text: string | undefined): string | undefined {
  if (text === undefined || isBlank(field, text)) return field.required ? 'Give a value.' : undefined;
  if (field.kind === 'string') return undefined;
  if (field.kind !== 'number') return faultInJson(text);
  return /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text.trim()) ? undefined : 'Give a number, such as 42 or 0.5.';
}

export function faultInJson(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `This is not JSON. ${error instanceof Error ? error.message : ''}`;
  }
}

export function paramsJsonOf(fields: readonly Field[], entries: Entries): string {
  const members = fields.flatMap((field) => {
    const json = jsonOf(field, entries.get(field.name));
    return json === undefined ? [] : `  ${JSON.stringify(field.name)}: ${json}`;
  });
  return members.length === 0 ? '{}' : `{\n${members.join(',\n')}\n}`;
}
