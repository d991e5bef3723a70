import type { DagSpec, TaskSpec, TriggerSpec, WaitForSpec } from '../../lib/spec/dag';
import { prefixed, ValueError } from '../../lib/spec/errors';
import type { Expression } from '../../lib/spec/values/expression';
import { excerpt, isList, isObject, type Json, type JsonObject } from '../../lib/spec/values/json';
import { applySchema } from '../../lib/spec/values/schema';
import { at } from '../synthesis/checks';

/** The DAGs that one app gives one installation. Its stacks are compiled in any order. */
export class Links {
  private readonly dags = new Map<string, DagSpec>();
  /** Checks that wait for their target DAG, by its id. That DAG is not compiled yet, or belongs to another app. */
  private readonly waiting = new Map<string, ((target: DagSpec) => void)[]>();

  /** Refuses a `trigger` or `waitFor`, in these DAGs or aimed at them, that the other DAG could never satisfy. */
  add(dags: readonly DagSpec[]): void {
    for (const dag of dags) this.dags.set(dag.id, dag);
    for (const dag of dags) {
      for (const check of this.waiting.get(dag.id) ?? []) check(dag);
      this.waiting.delete(dag.id);
      for (const task of dag.tasks) if (task.type === 'trigger' || task.type === 'waitFor') this.link(dag, task);
    }
  }

  private link(dag: DagSpec, task: TriggerSpec | WaitForSpec): void {
    const check = (target: DagSpec): void => checkLink(dag, task, target);
    const target = this.dags.get(task.dag);
    if (target) check(target);
    else this.waiting.set(task.dag, [...(this.waiting.get(task.dag) ?? []), check]);
  }
}

export function checkLink(dag: DagSpec, task: TriggerSpec | WaitForSpec, target: DagSpec): void {
  at(`DAG "${dag.id}", task "${task.id}"`, () =>
    task.type === 'waitFor' ? checkAwaited(task, target) : checkParams(givenBy(task.arguments, dag), target),
  );
}

function choices(names: readonly string[]): string {
  return names.length > 20 ? `${names.slice(0, 20).join(', ')} and ${names.length - 20} more` : names.join(', ');
}

function checkAwaited({ task }: WaitForSpec, target: DagSpec): void {
  if (task === undefined) return;
  const find = (id: string | undefined) => target.tasks.find((other) => other.id === id);
  const mapAround = ({ group }: TaskSpec): TaskSpec | undefined => {
    const around = group === undefined ? undefined : find(group);
    return around && (mapAround(around) ?? (around.map && around));
  };
  const awaited = find(task);
  if (!awaited) {
    const ids = target.tasks.map(({ id }) => id);
    throw new ValueError(`DAG "${target.id}" has no task "${task}". Choose from: ${choices(ids)}.`);
  }
  const map = mapAround(awaited);
  if (map) throw new ValueError(`"${task}" is inside a mapped group of DAG "${target.id}". Wait for "${map.id}".`);
}

/** What synthesis can know of the parameters that a trigger gives. */
interface KnownParams {
  /** The parameters that every run gives. */
  readonly names: readonly string[];
  /** Every parameter that a run might give, if that is known. */
  readonly possible?: readonly string[];
  readonly constants: JsonObject;
}

function givenBy(given: Expression | undefined, { params }: DagSpec): KnownParams {
  if (!given) return { names: [], possible: [], constants: {} };
  if (given.op === 'value') {
    if (!isObject(given.value)) throw new ValueError(`with is ${excerpt(given.value)}. It must be an object.`);
    return { names: Object.keys(given.value), possible: Object.keys(given.value), constants: given.value };
  }
  if (given.op === 'params') {
    const fields = fieldsOf(params);
    const names = Object.keys(fields).filter((name) => isRequired(params, name) || hasDefault(fields[name]));
    return { names, possible: isClosed(params) ? Object.keys(fields) : undefined, constants: {} };
  }
  if (given.op !== 'call' || given.fn !== 'object') return { names: [], constants: {} };
  const named = given.args.flatMap((key, position) =>
    position % 2 === 0 && key.op === 'value' ? [[String(key.value), given.args[position + 1]] as const] : [],
  );
  const names = named.map(([name]) => name);
  return {
    names,
    possible: named.length * 2 === given.args.length ? names : undefined,
    constants: Object.fromEntries(
      named.flatMap(([name, value]) => (value?.op === 'value' ? [[name, value.value]] : [])),
    ),
  };
}

type Params = DagSpec['params'];
const fieldsOf = (params: Params): JsonObject => (isObject(params?.properties) ? params.properties : {});
const isClosed = (params: Params): boolean => !params || params.additionalProperties === false;
const isRequired = (params: Params, name: string): boolean =>
  isList(params?.required) && params.required.includes(name);
const hasDefault = (field: Json | undefined): boolean => isObject(field) && 'default' in field;

function checkParams({ names, possible, constants }: KnownParams, { id, params }: DagSpec): void {
  const fields = fieldsOf(params);
  const declared = Object.keys(fields);
  const unknown = isClosed(params) ? names.find((name) => !declared.includes(name)) : undefined;
  if (unknown !== undefined) {
    const fix = declared.length > 0 ? `choose from: ${choices(declared)}` : 'leave it out';
    throw new ValueError(`DAG "${id}" has no parameter "${unknown}". Declare it there, or ${fix}.`);
  }
  const missing = declared.find(
    (name) => possible && !possible.includes(name) && isRequired(params, name) && !hasDefault(fields[name]),
  );
  if (missing !== undefined)
    throw new ValueError(`DAG "${id}" needs the parameter "${missing}". Give it in \`with\`, or a default there.`);
  if (!params || Object.keys(constants).length === 0) return;
  prefixed(`with does not suit DAG "${id}". `, () => applySchema({ ...params, required: [] }, constants));
}
