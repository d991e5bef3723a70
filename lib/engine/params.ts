import type { DagSpec } from '../spec/dag';
import { Refusal } from '../spec/errors';
import { LIMITS } from '../spec/limits';
import { checkJson } from '../spec/values/check-json';
import { isObject, type JsonObject } from '../spec/values/json';
import { applySchema } from '../spec/values/schema';
import type { NewRun } from './run/record';
import { refusingInvalid } from './values/evaluate';

/** The parameters with their defaults filled in, or a refusal that names the fault. */
export function checkParams(spec: DagSpec, given: JsonObject): JsonObject {
  const lead = `The parameters do not suit DAG "${spec.id}".`;
  const refuse = (reason: string): Refusal => new Refusal('invalid', `${lead} ${reason}`, 'params');
  const schema = spec.params;
  if (!schema) {
    const [name] = Object.keys(given);
    if (name === undefined) return {};
    throw refuse(
      `It takes none, and was given "${name.slice(0, 100)}". Declare it in the DAG's params, or leave it out.`,
    );
  }
  const params = refusingInvalid('params', lead, () => applySchema(schema, checkJson(given)) as JsonObject);
  const bytes = Buffer.byteLength(JSON.stringify(params));
  if (bytes > LIMITS.paramsBytes) {
    throw refuse(
      `They come to ${bytes} bytes, and the limit is ${LIMITS.paramsBytes}. Store large data elsewhere and pass its address.`,
    );
  }
  return params;
}

/** The same for a new run. Steps that can ask about it may need to tell a default from the same value given. */
export function runParams(spec: DagSpec, given: JsonObject): Pick<NewRun, 'params' | 'givenParams'> {
  const names = spec.grants ? Object.keys(given) : [];
  const declared = spec.params?.properties;
  const givenParams = names.filter((name) => isObject(declared) && Object.hasOwn(declared, name));
  return { params: checkParams(spec, given), ...(givenParams.length > 0 && { givenParams }) };
}

/** A run's parameters under another version of its DAG, which may have added or dropped some. */
export function carryParams(spec: DagSpec, params: JsonObject): JsonObject {
  const declared = spec.params?.properties;
  const open = spec.params !== undefined && spec.params.additionalProperties !== false;
  const kept = Object.entries(params).filter(([name]) => open || (isObject(declared) && Object.hasOwn(declared, name)));
  return checkParams(spec, Object.fromEntries(kept));
}
