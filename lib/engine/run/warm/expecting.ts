import type { DagSpec } from '../../../spec/dag';
import { type Context, type Effect, hint } from '../../decision';
import type { ComingSlot } from '../../fleet/record';
import { kindOf } from '../../kinds/table';
import type { RunId } from '../../launch';
import type { Node } from '../graph';
import type { OpenRun } from '../run-scope';
import type { Instance } from '../states/instance';
import { fleetOfTask, mayBeWarm, type NamedShape, type PlannedRun } from './shape';

// When a run or a DAG tells fleets to look at what is coming. Each fleet then works out for itself what it needs.

const MAX_FLEETS = 20;
const MAX_FOLLOWERS = 100;

const warmSpecs = new WeakMap<DagSpec, boolean>();

export function hasWarmTasks(spec: DagSpec): boolean {
  if (!warmSpecs.has(spec)) warmSpecs.set(spec, spec.tasks.some(mayBeWarm));
  return warmSpecs.get(spec) === true;
}

/** How long ahead containers are started, where they are. */
export function leadOf({ fact }: Context): number | undefined {
  return fact('runner', 'container').agentStartMs;
}

function expect({ dagId, runId }: RunId, fleets: readonly (NamedShape | undefined)[], slot?: ComingSlot): Effect[] {
  const distinct = new Map(fleets.flatMap((fleet) => (fleet ? [[fleet.name, fleet.shape] as const] : [])));
  return [...distinct]
    .slice(0, MAX_FLEETS)
    .map(([name, shape]) => hint('fleet', { dagId, runId, name }, { type: 'expect', shape, slot }));
}

/** Tells every fleet of a run that has just begun, or that a slot is about to make. */
export function expectRun(id: RunId, run: PlannedRun, context: Context, slot?: ComingSlot): Effect[] {
  const version = context.fact('version', run.version);
  if (!hasWarmTasks(version.spec) || leadOf(context) === undefined) return [];
  return expect(
    id,
    version.spec.tasks.map((task) => fleetOfTask(task, run, version, context.now)),
    slot,
  );
}

/** Tells the fleets for which the tasks after these need more than the container that each leaves free. */
export function expectAfter(run: OpenRun, started: readonly Instance[], context: Context): Effect[] {
  const { record, version, states } = run;
  if (!hasWarmTasks(version.spec) || leadOf(context) === undefined) return [];
  const fleetOf = ({ spec }: Node) => fleetOfTask(spec, record, version, context.now);
  const isPending = (node: Node): boolean => ['none', 'scheduled'].includes(states.get({ node, indices: [] }).state);
  const fleets = started.flatMap(({ node, indices }) => {
    if (node.depth > 0 || indices.some((index) => index > 0)) return [];
    const followers = followersOf(node, (next) => next.upstream.findLast(isPending) === undefined);
    const own = fleetOf(node);
    const isPlain = followers.length === 1 && own?.shape.stepsPerContainer === undefined;
    return followers.map((next) => {
      const fleet = fleetOf(next);
      return isPlain && fleet?.name === own?.name && !next.spec.map && next.depth === 0 ? undefined : fleet;
    });
  });
  return expect(record.id, fleets);
}

/** The tasks that start as soon as this one ends, looking through groups and whatever is decided at once. */
function followersOf(node: Node, isNext: (node: Node) => boolean): Node[] {
  const after = (one: Node): Node[] => (one.downstream.length === 0 && one.group ? after(one.group) : one.downstream);
  const found = new Set(after(node).slice(0, MAX_FOLLOWERS).filter(isNext));
  for (const one of found) {
    const { mode } = kindOf(one.spec);
    const inside = one.members.filter(({ upstream }) => upstream.length === 0);
    for (const next of mode === 'work' || mode === 'wait' ? [] : mode === 'group' ? inside : after(one))
      if (found.size < MAX_FOLLOWERS) found.add(next);
  }
  return [...found].filter(({ spec }) => kindOf(spec).mode === 'work');
}
