import { isWork, kindOf } from '../../engine/kinds/table';
import { graphOf, type Node } from '../../engine/run/graph';
import { instanceId, parseInstance, splitInstanceId } from '../../engine/run/states/instance';
import { type DagSpec, outputSchemaOf, type WorkSpec } from '../../spec/dag';
import { prefixed, Refusal, ValueError } from '../../spec/errors';
import {
  canChange,
  describe,
  type Expression,
  literal,
  partsOf,
  RUN_FIELDS,
  type RunField,
} from '../../spec/values/expression';
import { asText, type Json, type JsonObject } from '../../spec/values/json';
import { applySchema } from '../../spec/values/schema';
import { suggest } from '../input/suggest';

/** Values for a task's references, by the names that messages use: `pull.output`, `report.item`, `run.id`. */
export type Values = ReadonlyMap<string, Json>;

/** One instance of a task that runs code. */
export interface Subject {
  readonly dag: DagSpec;
  readonly node: Node;
  readonly task: WorkSpec;
  readonly indices: readonly number[];
}

const RUN_VARIABLES: Partial<Record<RunField, readonly string[]>> = {
  id: ['LEEWARD_RUN_ID', 'AIRFLOW_CTX_DAG_RUN_ID'],
  intervalStart: ['LEEWARD_INTERVAL_START'],
  intervalEnd: ['LEEWARD_INTERVAL_END'],
};

const UNTIED = {
  after: [],
  uses: [],
  triggerRule: 'all_success',
  group: undefined,
  map: undefined,
  role: undefined,
  pool: undefined,
  taskRole: undefined,
  deadlineMs: undefined,
} as const;

/** The fields of a run that its date does not settle. */
export const GIVEN_FIELDS = RUN_FIELDS.filter((field) => field === 'type' || field in RUN_VARIABLES);

/** A mapped task with no index means its first item. */
export function findSubject(dag: DagSpec, id: string): Subject {
  const graph = graphOf(dag);
  const named = splitInstanceId(id);
  const node = graph.byId.get(named.task);
  const candidates = dag.tasks.filter(isWork).map((task) => task.id);
  if (!node) throw new Refusal('not_found', `DAG "${dag.id}" has no task "${id}". ${suggest(named.task, candidates)}`);
  if (node.spec.type === 'job') {
    const advice = 'Use leeward run with --profile, or stub it in a DagTest.';
    throw new Refusal('invalid', `"${id}" is a job, which needs a scheduler to follow and stop it. ${advice}`);
  }
  if (!isWork(node.spec)) {
    throw new Refusal(
      'invalid',
      `"${id}" is of the type ${node.spec.type}, and runs no code. ${suggest('', candidates)}`,
    );
  }
  if (named.indices.length > 0 && !parseInstance(graph, id)) {
    throw new Refusal('invalid', `"${id}" needs one index for each map around "${named.task}", and no more.`);
  }
  const indices = Array.from({ length: node.depth + (node.spec.map ? 1 : 0) }, (_, at) => named.indices[at] ?? 0);
  return { dag, node, task: node.spec, indices };
}

export function nameOf(reference: Expression): string {
  if (reference.op === 'previousOutput') return `${reference.task}.previousOutput`;
  return reference.op === 'variable' ? `variable.${reference.key}` : describe(reference);
}

/** All that the task reads, with what its maps' lists read. */
export function referencesOf({ dag, task }: Subject): Expression[] {
  const own = kindOf(task).inputs({ ...task, ...UNTIED });
  const parts = own.flatMap((expression) => [...partsOf(expression)]);
  for (const part of parts) {
    const list = part.op === 'item' && graphOf(dag).byId.get(part.map)?.spec.map?.over;
    if (list) parts.push(...partsOf(list));
  }
  const references = parts.filter(({ op }) => ['output', 'previousOutput', 'item', 'variable', 'run'].includes(op));
  return [...new Map(references.map((reference) => [nameOf(reference), reference])).values()];
}

/** A DAG of this one task, with values in place of all that it would have read from the others. */
export function isolate(subject: Subject, values: Values): DagSpec {
  const { dag, node, task } = subject;
  checkNames(subject, values);
  const resolve = (expression: Expression) => substitute(expression, subject, values, false);
  const alone = { ...task, ...UNTIED, params: paramsAround(node) };
  const retry = { ...task.retry, retries: 0 };
  const isolated: WorkSpec =
    alone.type !== 'container'
      ? { ...alone, retry, input: resolve(alone.input), context: Object.fromEntries(contextVariables(subject, values)) }
      : {
          ...alone,
          retry,
          routes: undefined,
          timeoutMs: undefined,
          command: alone.command.map(resolve),
          python: alone.python && { ...alone.python, arguments: resolve(alone.python.arguments) },
          environment: Object.fromEntries([
            ...contextVariables(subject, values).map(([name, text]) => [name, literal(text)]),
            ...Object.entries(alone.environment).map(([name, value]) => [name, resolve(value)]),
          ]),
        };
  return { ...dag, assets: undefined, runTimeoutMs: undefined, deadlineMs: undefined, tasks: [isolated] };
}

function checkNames(subject: Subject, values: Values): void {
  const read = referencesOf(subject).filter((part) => part.op !== 'run' || canChange(part));
  const known = [...read.map(nameOf), ...GIVEN_FIELDS.map((field) => `run.${field}`), 'params'];
  const unknown = [...values.keys()].find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new ValueError(`"${subject.task.id}" does not read ${unknown}. ${suggest(unknown, known)}`);
}

function paramsAround(node: Node | undefined): JsonObject {
  return node ? { ...paramsAround(node.group), ...node.spec.params } : {};
}

function contextVariables({ node, indices }: Subject, values: Values): [name: string, text: string][] {
  const ofRun = GIVEN_FIELDS.flatMap((field) => {
    const value = values.get(`run.${field}`);
    return value === undefined
      ? []
      : (RUN_VARIABLES[field] ?? []).map((name): [string, string] => [name, asText(value)]);
  });
  if (indices.length === 0) return ofRun;
  return [...ofRun, ['LEEWARD_INSTANCE', instanceId({ node, indices })], ['LEEWARD_MAP_INDEX', String(indices.at(-1))]];
}

function substitute(expression: Expression, subject: Subject, values: Values, hasDefault: boolean): Expression {
  const inner = (part: Expression, covered = hasDefault) => substitute(part, subject, values, covered);
  const { byId } = graphOf(subject.dag);
  const name = nameOf(expression);
  const given = values.get(name);
  switch (expression.op) {
    case 'field':
      return { ...expression, of: inner(expression.of) };
    case 'call': {
      const args = expression.args.map((arg, at) => inner(arg, hasDefault || (expression.fn === 'orElse' && at === 0)));
      return { ...expression, args };
    }
    case 'previousOutput':
    case 'output':
      if (given !== undefined) return literal(checked(name, given, byId.get(expression.task)));
      // A field that is not there, so that the default is taken.
      if (hasDefault) return { op: 'field', of: literal({}), path: [name] };
      throw new ValueError(`"${subject.task.id}" reads ${name}. Give it with --value '${name}=JSON'.`);
    case 'index':
    case 'item': {
      const map = byId.get(expression.map);
      const index = subject.indices[map?.depth ?? 0] ?? 0;
      if (expression.op === 'index') return literal(index);
      if (given !== undefined) return literal(given);
      try {
        return { op: 'field', of: inner(map?.spec.map?.over ?? literal([])), path: [index] };
      } catch (error) {
        throw error instanceof ValueError ? new ValueError(`${error.message} Or give only ${name}.`) : error;
      }
    }
    case 'run':
    case 'variable':
      return given === undefined ? expression : literal(given);
    default:
      return expression;
  }
}

/** Checks a given value against the upstream task's output schema and fills its defaults, as a real run would. */
function checked(name: string, value: Json, source: Node | undefined): Json {
  const schema = outputSchemaOf(source?.spec);
  if (!schema) return value;
  return prefixed(`--value ${name} does not suit its schema. `, () =>
    applySchema(source?.spec.map ? { type: 'array', items: schema } : schema, value),
  );
}
