import type { DagSpec, TaskSpec } from '../../spec/dag';
import type { Expression } from '../../spec/values/expression';
import { isWork, skipsOf } from '../kinds/table';

/** A task, with the relations that decisions ask about. All of them stay within its group. */
export interface Node {
  readonly spec: TaskSpec;
  /** Its position among the DAG's tasks. */
  readonly order: number;
  readonly priority: number;
  /** How many maps enclose it. */
  readonly depth: number;
  /** Its position in `Graph.outsideMaps`, if no map encloses it. */
  readonly position: number;
  readonly group: Node | undefined;
  readonly members: Node[];
  readonly upstream: readonly Node[];
  readonly downstream: Node[];
  /** Its unmapped upstreams outside any map, as ranges of positions, so that a wide join is quick to read. */
  readonly ranges: readonly (readonly [from: number, to: number])[];
  readonly otherUpstream: readonly Node[];
  /** The upstreams that it maps over with no default. */
  readonly sources: readonly Node[];
  /** The branches and gates that could skip it as one of their children. */
  readonly conditions: Node[];
  /** It is a gate that could skip everything downstream of it. */
  readonly skipsDescendants: boolean;
  /** The last such gate on each path to it. */
  readonly nearestGates: readonly Node[];
  readonly setups: Node[];
  /** The upstreams whose outputs it reads, which must have finished whatever its trigger rule. */
  readonly uses: readonly Node[];
  /** There is a teardown somewhere downstream of it. */
  precedesTeardown: boolean;
  /** The tasks directly after it, and those that it is a setup for. */
  readonly dependants: Set<Node>;
}

export interface Graph {
  readonly spec: DagSpec;
  readonly byId: ReadonlyMap<string, Node>;
  /** The tasks in no group. */
  readonly top: readonly Node[];
  /** The tasks in no map, by position. */
  readonly outsideMaps: readonly Node[];
  /** The same tasks in the order in which they start, if they have priorities. */
  readonly byPriority: readonly Node[] | undefined;
  readonly hasSetups: boolean;
  readonly dependsOnPast: boolean;
}

const NONE: readonly Node[] = [];
const isTeardown = ({ spec }: Node): boolean => spec.role === 'teardown';

const graphs = new WeakMap<DagSpec, Graph>();

export function graphOf(spec: DagSpec): Graph {
  const graph = graphs.get(spec) ?? build(spec);
  graphs.set(spec, graph);
  return graph;
}

/** The tasks in one direction from some others, nearest first. It goes on only from those that it `passes`. */
export function reach(
  starts: Iterable<Node>,
  direction: 'upstream' | 'downstream',
  passes: (node: Node) => boolean = () => true,
): Set<Node> {
  const found = new Set([...starts].flatMap((node) => node[direction]));
  for (const node of found) if (passes(node)) for (const next of node[direction]) found.add(next);
  return found;
}

/** A task always comes after its upstreams in order, so the search ends there. */
export function isUpstreamOf(node: Node, later: Node): boolean {
  return reach([node], 'downstream', ({ order }) => order < later.order).has(later);
}

function build(spec: DagSpec): Graph {
  const byId = new Map<string, Node>();
  const outsideMaps: Node[] = [];
  const find = (ids: Iterable<string>): Node[] => [...ids].flatMap((id) => byId.get(id) ?? []);
  for (const task of spec.tasks) {
    const group = task.group === undefined ? undefined : byId.get(task.group);
    const depth = group ? group.depth + (group.spec.map ? 1 : 0) : 0;
    const upstream = find(task.after);
    const inRanges = (other: Node): boolean => depth === 0 && !other.spec.map;
    const node: Node = {
      spec: task,
      order: byId.size,
      priority: isWork(task) ? task.priority : 0,
      depth,
      position: outsideMaps.length,
      group,
      members: [],
      upstream,
      downstream: [],
      ranges: rangesOf(upstream.filter(inRanges)),
      otherUpstream: upstream.filter((other) => !inRanges(other)),
      sources: task.map ? find(requiredOutputs(task.map.over)).filter((source) => source.group === group) : [],
      conditions: [],
      skipsDescendants: skipsOf(task)?.reach === 'descendants',
      nearestGates: nearestGates(upstream),
      setups: [],
      uses: find(task.uses),
      precedesTeardown: false,
      dependants: new Set(),
    };
    byId.set(task.id, node);
    if (depth === 0) outsideMaps.push(node);
    group?.members.push(node);
    for (const other of upstream) {
      other.downstream.push(node);
      other.dependants.add(node);
    }
  }
  const nodes = [...byId.values()];
  for (const node of nodes) relate(node);
  for (const node of reach(nodes.filter(isTeardown), 'upstream')) node.precedesTeardown = true;
  return {
    spec,
    byId,
    top: nodes.filter(({ group }) => !group),
    outsideMaps,
    byPriority: outsideMaps.some((node) => node.priority !== 0)
      ? outsideMaps.toSorted((a, b) => b.priority - a.priority)
      : undefined,
    hasSetups: nodes.some((node) => node.spec.role === 'setup'),
    dependsOnPast: nodes.some((node) => node.spec.dependsOnPast),
  };
}

/** Tasks that have the same ones share a list. */
function nearestGates(upstream: readonly Node[]): readonly Node[] {
  const lists = [...new Set(upstream.map((node) => (node.skipsDescendants ? [node] : node.nearestGates)))];
  const [only = NONE, ...others] = lists.filter((list) => list.length > 0);
  return others.length === 0 ? only : [...new Set(lists.flat())];
}

function rangesOf(nodes: readonly Node[]): [number, number][] {
  const ranges: [number, number][] = [];
  for (const position of nodes.map((node) => node.position).sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === position) last[1]++;
    else ranges.push([position, position + 1]);
  }
  return ranges;
}

function requiredOutputs(expression: Expression): string[] {
  if (expression.op === 'output') return [expression.task];
  if (expression.op === 'field') return requiredOutputs(expression.of);
  const optional = expression.op !== 'call' || expression.fn === 'orElse' || expression.fn === 'ifElse';
  return optional ? [] : expression.args.flatMap(requiredOutputs);
}

/** Records which tasks a branch, gate or setup has a say in. */
function relate(node: Node): void {
  const skips = skipsOf(node.spec);
  if (skips?.reach === 'children')
    for (const below of node.downstream) if (skips.teardowns || !isTeardown(below)) below.conditions.push(node);
  if (node.spec.role === 'setup') {
    const teardowns = node.downstream.filter(isTeardown);
    const beforeTeardown = reach(teardowns, 'upstream', ({ order }) => order > node.order);
    const isServed = (below: Node): boolean => teardowns.length === 0 || beforeTeardown.has(below);
    for (const below of reach([node], 'downstream', isServed)) {
      if (isTeardown(below) || below.spec.triggerRule === 'always' || !isServed(below)) continue;
      below.setups.push(node);
      node.dependants.add(below);
    }
  }
}
