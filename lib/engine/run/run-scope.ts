import type { DagVersion } from '../../spec/deploy/manifest';
import { unlessInvalid, ValueError } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { merged } from '../../spec/merged';
import { localDate } from '../../spec/schedule/dates';
import { iso } from '../../spec/time';
import { describe, type Expression, type RunField } from '../../spec/values/expression';
import { asText, excerpt, isList, type Json, type JsonObject } from '../../spec/values/json';
import type { Looking } from '../data/gaps';
import { updateValue } from '../data/updates';
import { type GetFact, gather } from '../facts';
import { kindOf } from '../kinds/table';
import type { AttemptId } from '../launch';
import { isFailure, type TaskState } from '../states';
import { Absent, type Asking, evaluate, type Scope } from '../values/evaluate';
import { partitionUpdates } from './data/inputs';
import { successValue } from './data/previous';
import { graphOf, type Node } from './graph';
import type { RunRecord } from './record';
import { remembered } from './remembered';
import { type Instance, instanceId, isItem, isMap, lineage, seenFrom } from './states/instance';
import { InstanceStates } from './states/instance-states';
import type { InstanceStatus } from './states/instance-status';
import { tearsDown } from './teardowns';

/** A run, opened for reading. */
export interface OpenRun {
  readonly record: RunRecord;
  readonly version: DagVersion;
  readonly states: InstanceStates;
  readonly fact: GetFact;
}

export function openRun(record: RunRecord, fact: GetFact): OpenRun {
  const version = fact('version', record.version);
  return { record, version, states: new InstanceStates(graphOf(version.spec), record.states), fact };
}

/** How far a run has got, as a whole or with one task. Undefined if it has no such task outside a map. */
export function progressOf(run: RunRecord, task: string | undefined, fact: GetFact): TaskState | undefined {
  const { states } = openRun(run, fact);
  // A backfill of some tasks has not produced what the whole run would.
  if (task === undefined)
    return run.state === 'success' && states.count(({ by }) => by === 'omitted') > 0 ? 'none' : run.state;
  const node = states.graph.byId.get(task);
  if (node?.depth !== 0) return undefined;
  const { state, by } = states.get({ node, indices: [] });
  return by === 'omitted' ? 'none' : by === 'stop' ? 'failed' : state;
}

export function lookingWith(fact: GetFact): Looking {
  return { fact, progressOf: (run, task) => progressOf(run, task, fact) };
}

export function latestAttemptId({ record, states }: OpenRun, instance: Instance): AttemptId {
  return merged(record.id, { instance: instanceId(instance), tryNumber: states.get(instance).tries });
}

export function paramsOf({ id, params }: RunRecord, fact: GetFact): JsonObject {
  return 'value' in params ? params.value : fact('params', { run: id, hash: params.hash });
}

export function runField({ record, version }: OpenRun, field: RunField): string {
  switch (field) {
    case 'id':
      return record.id.runId;
    case 'dagId':
      return record.id.dagId;
    case 'type':
      return record.type;
    case 'ds':
      return localDate(record.logicalDate, version.spec.timezone);
    case 'dsNodash':
      return localDate(record.logicalDate, version.spec.timezone).replaceAll('-', '');
    default:
      return iso(record[field]);
  }
}

function noFiles(): never {
  throw new ValueError('file() and secretFile() work only in the command or environment of a container task');
}

/** How many bytes of outputs one value may still collect. Past that it fails, before the rest are loaded. */
interface Budget {
  bytes: number;
}

/** What references mean to one instance. */
export function scopeOf(
  run: OpenRun,
  instance: Instance,
  files?: Pick<Scope, 'file' | 'secretFile'>,
  budget?: Budget,
): Scope {
  const nodeOf = (id: string): Node => {
    const node = run.states.graph.byId.get(id);
    if (!node) throw new ValueError(`This version of the DAG has no task "${id}"`);
    return node;
  };
  return {
    timezone: run.version.spec.timezone,
    schedule: run.version.spec.schedule,
    file: files?.file ?? noFiles,
    secretFile: files?.secretFile ?? noFiles,
    read(reference, asking) {
      switch (reference.op) {
        case 'output':
          return outputOf(run, seenFrom(instance, nodeOf(reference.task)), budget, instance, asking);
        case 'params':
          return paramsFor(run, instance.node);
        case 'variable':
          return variableValue(run.fact, reference.key);
        case 'run':
          if (reference.field === 'assetUpdates') return assetUpdatesOf(run);
          if (reference.field === 'previousSuccess')
            return successValue(previousRun(run, reference), run.version.spec.timezone);
          return runField(run, reference.field);
        case 'previousOutput': {
          const previous = openRun(previousRun(run, reference, reference.task), run.fact);
          const node = previous.states.graph.byId.get(reference.task) ?? nodeOf(reference.task);
          return outputOf(previous, { node, indices: [] }, budget);
        }
        case 'index':
          return instance.indices[nodeOf(reference.map).depth] ?? 0;
        case 'item': {
          const node = nodeOf(reference.map);
          return itemValue(run, { node, indices: instance.indices.slice(0, node.depth + 1) });
        }
        case 'element':
          throw new ValueError('The item of an each() is used outside it');
        case 'placeholder':
          return placeholderValue(run.version, reference);
      }
    },
  };
}

export function assetUpdatesOf(run: OpenRun): JsonObject[] {
  return [...partitionUpdates(run), ...(run.record.assetUpdates ?? [])].map(updateValue);
}

function previousRun({ record: { id, logicalDate }, fact }: OpenRun, reference: Expression, task?: string): RunRecord {
  const previous = fact('previousSuccess', { dagId: id.dagId, logicalDate, task });
  if (previous) return previous;
  const what =
    task === undefined
      ? 'no run with an earlier date has succeeded'
      : 'it has succeeded in no run with an earlier date';
  throw new Absent('missing', `${describe(reference)} has no value: ${what}. Give a default with orElse()`);
}

function paramsFor(run: OpenRun, node: Node | undefined): JsonObject {
  if (!node) return paramsOf(run.record, run.fact);
  const outer = paramsFor(run, node.group);
  return node.spec.params ? { ...outer, ...node.spec.params } : outer;
}

function variableValue(fact: GetFact, key: string): Json {
  const variable = fact('variable', key);
  if (variable) return variable.value;
  throw new Absent(
    'missing',
    `There is no variable "${key}". Set it with \`leeward variables set ${key}\`, or give a default with orElse()`,
  );
}

/** The value of an expression that refers to nothing but what its deploy knew. */
export function deployedValue(expression: Expression, version: DagVersion): Json {
  return evaluate(expression, {
    timezone: version.spec.timezone,
    file: noFiles,
    secretFile: noFiles,
    read(reference) {
      if (reference.op !== 'placeholder') throw new ValueError(`${describe(reference)} has a value only in a run`);
      return placeholderValue(version, reference);
    },
  });
}

function placeholderValue({ bindings }: DagVersion, { name, hint }: Expression & { op: 'placeholder' }): Json {
  const value = bindings.values[name];
  if (value !== undefined) return value;
  throw new Absent(
    'undeployed',
    `${hint} is known only once deployed. Write it as plain text, wrap it in orLocally(value, localValue), or override the variable that holds it in local.environment`,
  );
}

export function outputOf(
  run: OpenRun,
  instance: Instance,
  budget: Budget = { bytes: LIMITS.resolvedBytes },
  reader?: Instance,
  asking: Asking = {},
): Json {
  const { spec } = instance.node;
  const status = run.states.get(instance);
  const { state, items, by } = status;
  const absent = (reason: Absent['reason'], why: string): Absent =>
    new Absent(
      reason,
      `${spec.id}.output has no value: "${instanceId(instance)}" ${why}. Give a default with orElse()`,
    );
  if (isMap(instance) && items !== undefined) return outputOfMap(run, instance, budget, reader, asking);
  const kind = kindOf(spec);
  const derived = kind.mode === 'group' && !isMap(instance) && kind.output(spec);
  if (derived && (state === 'success' || (asking.hasDefault && failedInside(status))))
    return evaluate(derived, scopeOf(run, instance, undefined, budget), asking);
  if (state === 'skipped') throw absent('skipped', 'was skipped');
  if (isFailure(state)) throw absent('failed', 'failed');
  if (state !== 'success') throw absent('missing', 'has not finished');
  if (by === 'mark') throw absent('missing', 'was marked a success by hand');
  const attempt = latestAttemptId(run, instance);
  const { value, key, bytes } = run.fact('output', { attempt, since: run.record.createdAt });
  spend(budget, bytes, instance);
  if (key !== undefined) return run.fact('largeOutput', key).value;
  if (value === undefined) throw absent('missing', 'gave no output');
  return value;
}

/** A group that failed through one of its tasks still has the outputs of the others. */
function failedInside({ state, by }: InstanceStatus): boolean {
  return state === 'failed' && by === undefined;
}

function outputOfMap(
  run: OpenRun,
  map: Instance,
  budget: Budget,
  reader: Instance | undefined,
  { hasDefault }: Asking,
): Json {
  const takesFailed = hasDefault === true && kindOf(map.node.spec).mode === 'group';
  const counts = givesOutputTo(reader);
  const before = budget.bytes;
  const name = `${instanceId(map)}.output${reader && tearsDown(reader) ? ' for a teardown' : ''}${takesFailed ? ' with a default' : ''}`;
  const { value, bytes } = remembered(run, name, (traced) => {
    const items = run.states.findItems(map, (item) => counts(item) || (takesFailed && failedInside(item)));
    const value = gather(items, (item): Json[] => {
      try {
        return [outputOf(traced, item, budget, undefined, { hasDefault })];
      } catch (error) {
        if (error instanceof Absent && failedInside(run.states.get(item))) return [];
        throw error;
      }
    }).flat();
    return { value, bytes: before - budget.bytes };
  });
  budget.bytes = before;
  spend(budget, bytes, map);
  return value;
}

function spend(budget: Budget, bytes: number, { node }: Instance): void {
  budget.bytes -= bytes;
  if (budget.bytes >= 0) return;
  throw new ValueError(
    `The outputs of "${node.spec.id}" come to more than ${LIMITS.resolvedBytes / 2 ** 20} MiB together. Have each item store its data, and output where`,
  );
}

/** Which of a map's items count. One marked by hand has no output, which must not keep a teardown from the others. */
function givesOutputTo(reader: Instance | undefined): (item: InstanceStatus) => boolean {
  const passesMarked = reader !== undefined && tearsDown(reader);
  return ({ state, by }) => state === 'success' && !(passesMarked && by === 'mark');
}

export function listOf(run: OpenRun, map: Instance): readonly Json[] {
  const over = map.node.spec.map?.over;
  const value = over ? evaluate(over, scopeOf(run, map)) : [];
  if (isList(value)) return value;
  throw new ValueError(`A map needs a list, and ${over && describe(over)} is ${excerpt(value)}`);
}

function itemValue(run: OpenRun, item: Instance): Json {
  const map = seenFrom(item, item.node);
  const index = item.indices.at(-1) ?? 0;
  const over = item.node.spec.map?.over;
  const source = over?.op === 'output' ? run.states.graph.byId.get(over.task) : undefined;
  if (source?.spec.map) {
    // One item of another map's outputs: reading them all for each would be quadratic.
    const from = seenFrom(item, source);
    const counts = givesOutputTo(item);
    const whole = run.states.distinctItems(from).every(counts);
    const match = whole
      ? { node: source, indices: [...from.indices, index] }
      : run.states.findItems(from, counts, index + 1)[index];
    if (match) return outputOf(run, match);
  }
  const value = listOf(run, map)[index];
  if (value === undefined)
    throw new Absent('missing', `The list of "${item.node.spec.id}" no longer has an item ${index}`);
  return value;
}

/** What the innermost item around an instance is called. */
export function itemName(run: OpenRun, instance: Instance): string | undefined {
  const item = [...lineage(instance)].find(isItem);
  if (!item) return undefined;
  const name = item.node.spec.map?.name;
  // A name is only a label, so it never fails the task.
  const text = unlessInvalid(() => asText(name ? evaluate(name, scopeOf(run, item)) : itemValue(run, item)));
  return text?.slice(0, 100).toWellFormed();
}
