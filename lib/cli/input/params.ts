import type { Client } from '../../client';
import type { JsonSchema } from '../../spec/dag';
import { ValueError } from '../../spec/errors';
import { parseExact } from '../../spec/values/exact-json';
import { excerpt, isList, isObject, type Json, type JsonObject } from '../../spec/values/json';
import { applySchema } from '../../spec/values/schema';
import type { ParamOptions } from './options';
import { suggest } from './suggest';
import { readText } from './text-file';

/** The parameters from `--params` and `--param`, read as the types that the registered DAG declares. */
export async function paramsFor(client: Client, dagId: string, options: ParamOptions): Promise<JsonObject> {
  const saved = await readParams(options);
  if (!options.param) return saved;
  const { paramsSchema } = await client.dag(dagId);
  return { ...saved, ...typeParams(options.param, paramsSchema as JsonSchema | undefined) };
}

/** Reads the parameters in the file that `--params` names. */
export async function readParams({ params: file }: ParamOptions): Promise<JsonObject> {
  return file === undefined ? {} : readObjectFile('--params', file);
}

export function readJson(where: string, text: string): Json {
  try {
    return parseExact(text);
  } catch (error) {
    throw new ValueError(`${where} takes JSON, in which text has quotes, as in '"eu"'. ${(error as Error).message}`);
  }
}

export async function readObjectFile(option: string, file: string): Promise<JsonObject> {
  let params: Json;
  try {
    params = parseExact(await readText(file));
  } catch (error) {
    throw new ValueError(`${option} ${file}: ${(error as Error).message}`);
  }
  if (isObject(params)) return params;
  throw new ValueError(`${option} ${file}: It holds ${excerpt(params)}. Give an object, such as {"name": "value"}.`);
}

/** Reads each `name=value` as the type that the DAG declares for that name. */
export function typeParams(pairs: readonly string[], schema: JsonSchema | undefined): JsonObject {
  const params = new Map<string, Json>();
  for (const pair of pairs) {
    const at = pair.indexOf('=');
    if (at < 1) throw new ValueError(`--param ${excerpt(pair)} is not of the form name=value.`);
    const name = pair.slice(0, at);
    if (params.has(name))
      throw new ValueError(`--param ${name} is given twice. For a list, write ${name}='["a","b"]'.`);
    params.set(name, typed(name, pair.slice(at + 1), schemaOf(name, schema)));
  }
  return Object.fromEntries(params);
}

function schemaOf(name: string, schema: JsonSchema | undefined): JsonSchema {
  const declared = isObject(schema?.properties) ? schema.properties : {};
  const field = Object.hasOwn(declared, name) ? declared[name] : schema && (schema.additionalProperties ?? {});
  // A parameter that takes any value may still say how to read one that is typed in, as Airflow's do.
  if (isObject(field)) return field.inputType ? { ...field, type: field.inputType } : field;
  throw new ValueError(`The DAG has no parameter "${name}". ${suggest(name, Object.keys(declared))}`);
}

/**
 * Reads a value as text if the schema accepts that, so that `007`, `true` and `null` reach a string parameter
 * unchanged.
 */
function typed(name: string, text: string, schema: JsonSchema): Json {
  if (accepts(schema, text)) return text;
  let value: Json;
  try {
    value = parseExact(text);
  } catch (error) {
    if (takesText(schema)) return text;
    const kind = [schema.type ?? 'JSON'].flat().join(' or ');
    throw new ValueError(`--param ${name} takes ${kind}, and was given ${excerpt(text)}. ${(error as Error).message}`);
  }
  // A value that fits neither as text nor as JSON is left for the scheduler to refuse, in the form that gives the more
  // useful error.
  return takesText(schema) && (typeof value === 'string' || !accepts(schema, value)) ? text : value;
}

function accepts(schema: JsonSchema, value: Json): boolean {
  try {
    applySchema(schema, value);
    return true;
  } catch (error) {
    if (error instanceof ValueError) return false;
    throw error;
  }
}

function takesText({ type, anyOf, enum: choices }: JsonSchema): boolean {
  if (isList(anyOf)) return anyOf.some((option) => isObject(option) && takesText(option));
  if (isList(choices)) return choices.some((choice) => typeof choice === 'string');
  return [type].flat().includes('string');
}
