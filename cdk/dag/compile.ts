import { type DagSpec, type MapSpec, type PreviousRead, type TaskSpec, TRIGGER_RULES } from '../../lib/spec/dag';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import { checkJson } from '../../lib/spec/values/check-json';
import { canChange, describe, type Expression, type Path, partsOf } from '../../lib/spec/values/expression';
import { isList, isObject, type JsonObject } from '../../lib/spec/values/json';
import { applySchema } from '../../lib/spec/values/schema';
import { at, flag, milliseconds, oneOf, optional, text, wholeNumber, wrong } from '../synthesis/checks';
import { assetNames } from './assets';
import { defaultsAround, layered, RUN_OPTIONS, type TaskDefaults } from './defaults';
import { consult, policiesAround, type TaskChanges } from './policies';
import {
  type Compiler,
  type Mapping,
  Task,
  type TaskOptions,
  type TaskParent,
  type Uses,
  type ValueUse,
} from './tasks/task';
import { checkExpansions } from './values/arguments';
import { expressionOf, ownerOf } from './values/references';

interface Edges {
  readonly after: Set<Task>;
  readonly uses: Set<Task>;
}

/** Turns a DAG's constructs into data. Every mistake that synthesis can see is refused here. */
export function compileTasks(
  parent: TaskParent,
  dag: Compiler['dag'],
  bind: (expression: Expression) => Expression,
): { tasks: TaskSpec[] } & Pick<DagSpec, 'refersTo'> & Uses {
  const all = [...parent.tasks.values()];
  const edges = new Map<Task, Edges>(all.map((task) => [task, { after: new Set(), uses: new Set() }]));
  const edgesOf = (task: Task): Edges => edges.get(task) ?? { after: new Set(), uses: new Set() };
  const used: Uses = { uses: [], functions: new Set() };
  let refersTo: DagSpec['refersTo'];

  const compile = (task: Task): Omit<TaskSpec, 'after' | 'uses'> => {
    const expression = (input: unknown, place?: ValueUse): Expression => {
      const written = expressionOf(input);
      checkExpansions(written, place === 'argument');
      for (const part of partsOf(written)) {
        const edge = checkReference(part, task, place, dag);
        refersTo = withReference(refersTo, part);
        if (edge) for (const set of Object.values(edgesOf(edge.user))) set.add(edge.source);
      }
      for (const read of previousReadsIn(written))
        refersTo = { ...refersTo, previousReads: [...(refersTo?.previousReads ?? []), { reader: task.id, ...read }] };
      return bind(written);
    };
    const options = optionsOf(task);
    const { after = [], role, triggerRule, failsRun = true, params, docs, kind, deadline, reads, writes } = options;
    for (const other of [after, task._addedAfter].flat()) edgesOf(task).after.add(sibling(other, task, 'after'));
    optional(kind, (given) => text('kind', given, 100));
    const dependsOnPast = flag(
      'dependsOnPast',
      task._options.dependsOnPast ?? (!task._parent.group && options.dependsOnPast === true),
    );
    const [perRun] = Object.entries({ dependsOnPast, deadline, writes }).find(([, value]) => value) ?? [];
    if (perRun && groupsAround(task).some((group) => group._mapping)) {
      throw new ValueError(
        `${perRun} cannot be set inside a mapped group, since it is about the run and not one item. Set it on the group.`,
      );
    }
    return {
      id: task.id,
      group: task._parent.group?.id,
      sections: task._parent.sections,
      triggerRule: oneOf(
        'triggerRule',
        triggerRule ?? (role === 'teardown' ? 'all_done_setup_success' : 'all_success'),
        TRIGGER_RULES,
      ),
      failsRun: flag('failsRun', failsRun),
      role: optional(role, (given) => oneOf('role', given, ['setup', 'teardown'])),
      map: optional(task._mapping, (mapping) => mapOf(mapping, expression)),
      params: optional(params, (given) => overridesOf(given, dag)),
      dependsOnPast: dependsOnPast || undefined,
      deadlineMs: optional(deadline, (given) => milliseconds('deadline', given)),
      reads: optional(reads, (given) => assetNames('reads', given)),
      writes: optional(writes, (given) => assetNames('writes', given)),
      owner: optional(options.owner, (given) => text('owner', given, 100)),
      docs: optional(docs, (given) => text('docs', given, LIMITS.docsLength)),
      ...task._compile({
        dag,
        expression,
        options: () => options,
        precede: (next, option) => void edgesOf(sibling(next, task, option)).after.add(task),
        use: (use) => void used.uses.push(use),
        useFunction: (called) => void used.functions.add(called),
      }),
    };
  };

  const specs = new Map(all.map((task) => [task, at(task._where, () => compile(task))]));
  const ids = (tasks: Set<Task>): string[] => [...tasks].map(({ id }) => id);
  const tasks = inOrder(all, (task) => edgesOf(task).after).map(
    (task) => ({ ...specs.get(task), after: ids(edgesOf(task).after), uses: ids(edgesOf(task).uses) }) as TaskSpec,
  );
  return { tasks, refersTo, ...used };
}

/** These say only how far the previous run got. The other fields name it, and so lead to its results. */
const WATERMARKS: readonly unknown[] = ['intervalEnd', 'startedAt', 'endedAt'];

function previousReadsIn(expression: Expression, path: Path = []): Omit<PreviousRead, 'reader'>[] {
  if (expression.op === 'previousOutput') return [{ task: expression.task, path }];
  if (expression.op === 'run' && expression.field === 'previousSuccess')
    return WATERMARKS.includes(path[0]) ? [] : [{ path: [] }];
  if (expression.op === 'field') return previousReadsIn(expression.of, [...expression.path, ...path]);
  return expression.op === 'call' ? expression.args.flatMap((arg) => previousReadsIn(arg)) : [];
}

function withReference(refersTo: DagSpec['refersTo'], part: Expression): DagSpec['refersTo'] {
  if (part.op === 'previousOutput')
    return { ...refersTo, previousOutputs: [...new Set([...(refersTo?.previousOutputs ?? []), part.task])] };
  const isKept = part.op === 'run' && (part.field === 'assetUpdates' || part.field === 'previousSuccess');
  return isKept ? { ...refersTo, [part.field]: true } : refersTo;
}

/** A task's own options over its defaults, and policies over both. */
function optionsOf(task: Task): TaskOptions & TaskDefaults {
  const kind = lineage(task).find(({ _options }) => _options.kind !== undefined)?._options.kind;
  return policiesAround(task).reduce<TaskOptions>(
    (options, policy) => {
      const subject = { dagId: task._parent.dag.id, task, kind, options };
      return layered([
        options,
        consult<TaskChanges>(policy, [...RUN_OPTIONS, 'failsRun', 'deadline'], () => policy.task?.(subject)),
      ]);
    },
    layered([...defaultsAround(task), task._options]),
  );
}

/** The task, and then each group around it. */
function lineage(task: Task): Task[] {
  return task._parent.group ? [task, ...lineage(task._parent.group)] : [task];
}

const groupsAround = (task: Task): Task[] => lineage(task).slice(1);

function sibling(other: Task, task: Task, option: string): Task {
  if (!(other instanceof Task)) throw wrong(`an entry of ${option}`, other, 'a task, as returned by dag.task()');
  if (other._parent.dag !== task._parent.dag) {
    throw new ValueError(
      `${option} names "${other.id}" of DAG "${other._parent.dag.id}". Edges stay within a DAG; use waitFor() or trigger() between them.`,
    );
  }
  if (other._parent.group === task._parent.group) return other;
  const hidden = lineage(other).find((around) => around !== other && !lineage(task).includes(around));
  if (hidden)
    throw new ValueError(
      `${option} names "${other.id}", which is inside group "${hidden.id}". Name the group instead.`,
    );
  throw new ValueError(
    `${option} names "${other.id}", which is outside its group. Put the edge on group "${task._parent.group?.id}".`,
  );
}

/** Checks one part of an expression. For an output, it gives the edge: from the source to the task, or the group around it. */
function checkReference(
  part: Expression,
  task: Task,
  place: ValueUse | undefined,
  dag: Compiler['dag'],
): { source: Task; user: Task } | undefined {
  const owner = ownerOf(part);
  if (owner && owner !== task._parent.dag) {
    throw new ValueError(
      `${describe(part)} belongs to DAG "${(owner as TaskParent['dag']).id}". A reference works only in its own DAG.`,
    );
  }
  const inContainer = place === 'argument' || place === 'command';
  if (part.op === 'call' && part.fn === 'file' && !inContainer) {
    throw new ValueError("file() works only in a container task's command or environment. Use the value itself here.");
  }
  if (part.op === 'call' && part.fn === 'secretFile' && !inContainer)
    throw new ValueError("secretFile() works only in a container task's command or environment. Read it in a task.");
  if (part.op === 'previousOutput') checkPrevious(part.task, task);
  if (canChange(part) && (place === 'list' || place === 'inside')) {
    throw new ValueError(
      `${describe(part)} can change during a run, and ${place === 'list' ? "a map's list" : "a group's output"} must not. ` +
        'Pass it to a task that prints it as its output, and use that.',
    );
  }
  if (part.op === 'field' && part.of.op === 'params') checkParamName(String(part.path[0]), dag);
  const maps = place === 'list' ? groupsAround(task) : lineage(task);
  if ((part.op === 'item' || part.op === 'index') && !maps.some(({ id }) => id === part.map)) {
    throw new ValueError(
      `${describe(part)} is used outside its map. Use the map's output, which collects every item's.`,
    );
  }
  const source = part.op === 'output' ? task._parent.tasks.get(part.task) : undefined;
  if (!source) return undefined;
  if (!source._hasOutput())
    throw new ValueError(`it uses ${describe(part)}, but "${source.id}" declares no output. Declare one there.`);
  if (place === 'inside' && source._parent.group === task) return undefined;
  const user = lineage(task).find((around) => around._parent.group === source._parent.group);
  if (user) return { source, user };
  throw new ValueError(
    `it uses ${describe(part)}, from inside group "${source._parent.group?.id}". Return it from the group's body, and use the group's output.`,
  );
}

function checkPrevious(id: string, { _parent: { tasks } }: Task): void {
  const source = tasks.get(id);
  const wrongly = (problem: string): ValueError => new ValueError(`it uses previousOutput('${id}'), but ${problem}`);
  if (!source) throw wrongly(`the DAG has no such task. Choose from: ${[...tasks.keys()].slice(0, 20).join(', ')}.`);
  if (!source._hasOutput()) throw wrongly('that task declares no output. Declare one there.');
  if (groupsAround(source).some((group) => group._mapping))
    throw wrongly("that task is inside a mapped group. Use the group's previous output.");
}

function declaredParams({ params }: Compiler['dag']): JsonObject {
  return isObject(params?.properties) ? params.properties : {};
}

function checkParamName(name: string, dag: Compiler['dag']): void {
  const declared = declaredParams(dag);
  if (Object.hasOwn(declared, name) || (dag.params && dag.params.additionalProperties !== false)) return;
  throw new ValueError(
    `the DAG has no parameter "${name}". Declare it in params, or choose from: ${Object.keys(declared).join(', ') || '(none)'}.`,
  );
}

function overridesOf(params: JsonObject, dag: Compiler['dag']): JsonObject {
  const given = checkJson(params);
  if (!isObject(given)) throw wrong('params', params, 'an object');
  for (const name of Object.keys(given)) checkParamName(name, dag);
  const checked = applySchema({ ...dag.params, required: [] }, given) as JsonObject;
  return Object.fromEntries(Object.entries(checked).filter(([name]) => Object.hasOwn(given, name)));
}

function mapOf(
  { over, concurrency, itemName }: Mapping,
  expression: (input: unknown, place?: 'list') => Expression,
): MapSpec {
  if (!Array.isArray(over) && typeof over !== 'function')
    throw wrong('its list', over, 'a list, or a reference to one');
  const list = expression(over, 'list');
  if (list.op === 'value' && isList(list.value) && list.value.length > LIMITS.mapItems) {
    throw new ValueError(
      `its list has ${list.value.length} items, and the limit is ${LIMITS.mapItems}. Map over batches.`,
    );
  }
  return {
    over: list,
    concurrency: optional(concurrency, (given) => wholeNumber('concurrency', given, 1, LIMITS.mapItems)),
    name: optional(itemName, (given) => expression(given)),
  };
}

/** Each task after its upstreams and its group, and otherwise as written. It uses no recursion, since chains can be long. */
function inOrder(tasks: readonly Task[], upstreamOf: (task: Task) => Set<Task>): Task[] {
  const placed = new Set<Task>();
  const before = (task: Task): Iterator<Task> =>
    [...(task._parent.group ? [task._parent.group] : []), ...upstreamOf(task)].values();
  for (const start of tasks) {
    const path = placed.has(start) ? [] : [{ task: start, rest: before(start) }];
    const onPath = new Set([start]);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { done, value: next } = top.rest.next();
      if (done) {
        placed.add(top.task);
        path.pop();
      } else if (!placed.has(next)) {
        if (onPath.has(next)) throw cycleError(next, path);
        onPath.add(next);
        path.push({ task: next, rest: before(next) });
      }
    }
  }
  return [...placed];
}

function cycleError(task: Task, steps: readonly { task: Task }[]): DefinitionError {
  const path = steps.map((step) => step.task);
  const ids = [task, ...path.slice(path.indexOf(task)).reverse()].map(({ id }) => id);
  const loop = (ids.length > 12 ? [...ids.slice(0, 6), '...', ...ids.slice(-5)] : ids).join(' -> ');
  return new DefinitionError(
    `${task._where}: it is part of a cycle, ${loop}. Remove one of those edges. Using an output, or being a branch's target, adds one.`,
  );
}

export function defaultTasksPerRun(
  tasks: readonly TaskSpec[],
): Pick<DagSpec, 'maxActiveTasksPerRun' | 'limitsOnlyContainers'> {
  const placements = tasks.flatMap((task) =>
    task.type === 'container' ? [task, ...(task.routes ?? []).map(({ placement }) => placement)] : [],
  );
  const widths = [...tasks.map(({ map }) => map?.concurrency), ...placements.map((one) => one.warm?.maxContainers)];
  return {
    maxActiveTasksPerRun: widths.reduce((most: number, width = 0) => Math.max(most, width), 64),
    ...(placements.some(({ warm }) => warm) && { limitsOnlyContainers: true }),
  };
}
