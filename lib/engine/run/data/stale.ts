import { intervalOf } from '../../data/interval';
import { type Effect, send } from '../../decision';
import type { RunId } from '../../launch';
import { isFinal } from '../../states';
import type { Node } from '../graph';
import type { RunRecord } from '../record';
import type { OpenRun } from '../run-scope';
import { type Instance, instanceId, isComposite, isItem, lineage, parseInstance, seenFrom } from '../states/instance';
import type { InstanceStates } from '../states/instance-states';
import type { InstanceStatus } from '../states/instance-status';
import type { Input } from './inputs';

// A result is stale if it rests on one that has since been redone. A run stores a mark only on the instances that
// used such a result directly. All that follows them, or follows a stale input, is worked out when it is needed.

type Marked = Pick<OpenRun, 'record' | 'states'>;

/** What is stored of a run's stale results, so that lists need not work them out. */
export interface StaleSummary {
  /** How many instances. */
  readonly count: number;
  /** The tasks among them that write assets. */
  readonly writers?: readonly string[];
  /** The runs that the triggers among them started. */
  readonly children?: readonly RunId[];
}

export function hasBegun({ state }: InstanceStatus): boolean {
  return state !== 'none' && state !== 'scheduled';
}

/** Setups and teardowns run again whenever their work does, and leave no result. */
function leavesResult(instance: Instance): boolean {
  return [...lineage(instance)].every(({ node }) => node.spec.role === undefined);
}

/** The task itself, or the outermost mapped group around it. */
export function outsideMaps(node: Node): Node {
  return node.depth > 0 && node.group ? outsideMaps(node.group) : node;
}

/** The instances that say that they read an asset, or else the first of the run. */
export function readersOf(asset: string, { graph }: InstanceStates): Instance[] {
  const readers = [...graph.byId.values()].filter(({ spec }) => spec.reads?.includes(asset));
  const nodes = readers.length > 0 ? readers : graph.top.filter(({ upstream }) => upstream.length === 0);
  return nodes.map((node) => ({ node: outsideMaps(node), indices: [] }));
}

/** The instances that an input went to. */
export function usersOf({ source, instance, runId }: Input, states: InstanceStates): Instance[] {
  if ('asset' in source) return readersOf(source.asset, states);
  const waiter = parseInstance(states.graph, instance ?? '');
  // To run a trigger again would start another run, so only what follows it is stale.
  return !waiter ? [] : runId === undefined ? [waiter] : nextAfter(waiter, new Set());
}

/** What directly follows an instance, or a map or group around it that has not been passed yet. */
function nextAfter(instance: Instance, passed: Set<string>): Instance[] {
  const next: Instance[] = [];
  for (const from of lineage(instance)) {
    if (isItem(from)) continue;
    if (passed.has(instanceId(from))) break;
    passed.add(instanceId(from));
    for (const node of from.node.downstream) next.push(seenFrom(from, node));
  }
  return next;
}

/** Marks those of these instances that have begun. */
export function withMarks(record: RunRecord, states: InstanceStates, instances: readonly Instance[]): RunRecord {
  const ids = instances.filter((instance) => hasBegun(states.get(instance))).map(instanceId);
  return ids.length > 0 ? { ...record, staleMarks: [...new Set([...(record.staleMarks ?? []), ...ids])] } : record;
}

/** The ids of the instances that have finished, taken before a repair. */
export function finishedIn(states: InstanceStates): Set<string> {
  return new Set(states.find(({ state, by }) => isFinal(state) && by !== 'omitted').map(instanceId));
}

/** After a repair, what starts afresh is no longer marked, and what had gone ahead on its earlier result is. */
export function afterRepair({ record, states }: Marked, finished: ReadonlySet<string>): RunRecord {
  const isKept = (id: string): boolean => {
    const instance = parseInstance(states.graph, id);
    return instance !== undefined && hasBegun(states.get(instance));
  };
  const staleMarks = record.staleMarks?.filter(isKept);
  const inputs = record.inputs?.map((input) =>
    input.instance === undefined || isKept(input.instance) ? input : { ...input, version: undefined, stale: undefined },
  );
  const taken = record.taken?.filter(({ reader }) => {
    const instance = parseInstance(states.graph, reader);
    return instance && [...states.walk([instance])].some((part) => states.get(part).state === 'success');
  });
  const redone = [...states.walk()].filter(
    (instance) => states.get(instance).state === 'none' && finished.has(instanceId(instance)) && leavesResult(instance),
  );
  const passed = new Set<string>();
  const kept = {
    ...record,
    inputs,
    taken: taken?.length ? taken : undefined,
    staleMarks: staleMarks?.length ? staleMarks : undefined,
  };
  return withMarks(
    kept,
    states,
    redone.flatMap((instance) => nextAfter(instance, passed)),
  );
}

/** The instances that are marked or use a stale input, and all that are inside them or follow them. */
function affectedIn({ record, states }: Marked): Instance[] {
  const starts = [
    ...(record.staleParent ? states.graph.top.map((node) => ({ node, indices: [] })) : []),
    ...(record.staleMarks ?? []).flatMap((id) => parseInstance(states.graph, id) ?? []),
    ...(record.inputs ?? []).flatMap((input) => (input.stale ? usersOf(input, states) : [])),
  ];
  const found = new Map(starts.map((instance) => [instanceId(instance), instance]));
  const passed = new Set<string>();
  for (const instance of found.values())
    for (const next of [...states.inside(instance), ...nextAfter(instance, passed)]) found.set(instanceId(next), next);
  return [...found.values()].filter(leavesResult);
}

/** The stale instances by id, with the maps and groups around them. One that is still running can be stale already. */
export function staleIn(run: Marked): Map<string, Instance> {
  const stale = new Map<string, Instance>();
  for (const instance of affectedIn(run)) {
    const status = run.states.get(instance);
    const hasResult = hasBegun(status) && !status.by && (status.state === 'success' || !isFinal(status.state));
    if (hasResult && !isComposite(instance)) for (const at of lineage(instance)) stale.set(instanceId(at), at);
  }
  return stale;
}

/** What to clear so that nothing is stale. It takes in what was skipped or failed on the way, to be decided again. */
export function toRefresh({ record, states }: Marked): string[] {
  const run = { record: { ...record, staleParent: undefined }, states };
  if (staleIn(run).size === 0) return [];
  const chosen = affectedIn(run).filter((instance) => {
    const status = run.states.get(instance);
    return hasBegun(status) && status.by !== 'omitted';
  });
  const ids = new Set(chosen.map(instanceId));
  const isInsideAnother = (instance: Instance) => [...lineage(instance)].slice(1).some((at) => ids.has(instanceId(at)));
  return chosen.filter((instance) => !isInsideAnother(instance)).map(instanceId);
}

/** For a run that has been replaced, and so may have stopped being stale without writing its partitions again. */
export function reviewPartitions({ record, states, version }: OpenRun): Effect[] {
  const assets = record.stale?.writers?.flatMap((task) => states.graph.byId.get(task)?.spec.writes ?? []) ?? [];
  const interval = intervalOf(record, version.spec);
  return assets.map((asset) =>
    send('partition', { asset, ...interval }, { type: 'review', run: record.id, mayLift: true }),
  );
}
