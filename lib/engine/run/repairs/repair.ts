import { Refusal } from '../../../spec/errors';
import { partsOf } from '../../../spec/values/expression';
import type { StopCause } from '../../attempt/record';
import { skipsOf } from '../../kinds/table';
import { isFailure, isFinal } from '../../states';
import type { Advance } from '../advance';
import { DistantDependants } from '../distant';
import { type Graph, isUpstreamOf, type Node } from '../graph';
import type { Repair, Selection } from '../record';
import {
  type Instance,
  instanceId,
  isComposite,
  isItem,
  isMap,
  lineage,
  parentOf,
  parseInstance,
  seenFrom,
} from '../states/instance';
import type { InstanceStates } from '../states/instance-states';
import { carriedOver, type InstanceStatus } from '../states/instance-status';
import {
  isTeardown,
  isTearingDown,
  isUnstarted,
  keptTeardowns,
  setupsOf,
  teardownsOf,
  teardownsStillNeeded,
} from '../teardowns';
import { omittedApprovals } from './approvals';
import { reopenOmitted } from './subset';

/** What is left of a status whose attempt, if it has one, is no longer wanted. */
function abandoned(status: InstanceStatus, cause: StopCause): Omit<InstanceStatus, 'state'> {
  return status.inFlight ? { ...carriedOver(status), stop: cause } : carriedOver(status);
}

/** Ends everything that has not finished. Teardowns are left to run, unless `everything`. */
export function stopTasks(states: InstanceStates, advance: Advance, cause: StopCause, everything: boolean): void {
  const visit = (instance: Instance): void => {
    const status = states.get(instance);
    if (isFinal(status.state)) return;
    if (isTeardown(instance.node) && !everything) advance.consider([instance]);
    else if (isComposite(instance) && status.state === 'running') {
      states.inside(instance).forEach(visit);
      advance.consider([instance]);
    } else if (status.state === 'none' || (status.state === 'scheduled' && !status.retrying))
      advance.endWithoutRunning(instance, 'skipped', 'stop');
    else {
      states.set(instance, { ...abandoned(status, cause), state: 'failed', by: 'stop' });
      advance.settled(instance);
    }
  };
  for (const node of states.graph.top) visit({ node, indices: [] });
}

function failuresAmong(states: InstanceStates, instances: readonly Instance[]): Instance[] {
  return instances.filter((instance) => {
    const { state, by, error } = states.get(instance);
    const ownState = !isComposite(instance) || by !== undefined || error !== undefined;
    return ownState && (isFailure(state) || by === 'stop');
  });
}

function select(states: InstanceStates, selection: Selection): Instance[] {
  if (selection === 'all') return states.graph.top.map((node) => ({ node, indices: [] }));
  if (selection === 'failures') return failuresAmong(states, [...states.walk()]);
  return selection.flatMap((id) => {
    const node = states.graph.byId.get(id);
    if (node && node.depth > 0)
      return [...states.walk()].filter((instance) => instance.node === node && !isItem(instance));
    const instance = parseInstance(states.graph, id);
    if (instance && exists(states, instance)) return [instance];
    const known = [...states.graph.byId.keys()].slice(0, 20).join(', ');
    throw new Refusal('not_found', `The run has no task "${id}". Its tasks include: ${known}.`);
  });
}

/** Whether every map around it has expanded far enough to hold it. */
export function exists(states: InstanceStates, instance: Instance): boolean {
  return [...lineage(instance)].every(
    (at) => !isItem(at) || (at.indices.at(-1) ?? 0) < (states.get(seenFrom(at, at.node)).items ?? 0),
  );
}

/** A set of instances that can grow while it is being read. */
class InstanceSet {
  readonly all = new Map<string, Instance>();
  private readonly followed = new Set<string>();
  private readonly distant = new DistantDependants();

  constructor(instances: readonly Instance[]) {
    for (const instance of instances) this.add(instance);
  }

  add(instance: Instance): void {
    this.all.set(instanceId(instance), instance);
  }

  /** Adds the tasks that depend on an instance, or on any map or group around it, and that pass the test. */
  addNext(instance: Instance, passes: (next: Instance, from: Instance) => boolean): void {
    for (const from of lineage(instance)) {
      if (isItem(from)) continue;
      if (this.followed.has(instanceId(from))) return;
      this.followed.add(instanceId(from));
      for (const node of [...from.node.dependants, ...this.distant.of(from)]) {
        const next = seenFrom(from, node);
        if (passes(next, from)) this.add(next);
      }
    }
  }
}

function mapsOver(node: Node, source: Node): boolean {
  const over = node.spec.map ? [...partsOf(node.spec.map.over)] : [];
  return (
    over.some((part) => part.op === 'output' && part.task === source.spec.id) ||
    node.members.some((member) => mapsOver(member, source))
  );
}

/** Whether a task must start afresh when an upstream does, even if downstream tasks were not asked for. */
function needsClearing(states: InstanceStates, next: Instance, from: Instance): boolean {
  const { state } = states.get(next);
  if (state === 'scheduled') return true;
  if (state === 'none' || !next.node.spec.uses.includes(from.node.spec.id)) return false;
  // Items belong to one list, and work that has yet to read the output must not find it gone.
  return mapsOver(next.node, from.node) || state === 'queued' || (state === 'running' && isComposite(next));
}

/** Sets a map's or group's state to follow from its contents again. */
function reopenAround(states: InstanceStates, instance: Instance): void {
  for (const around of [...lineage(instance)].slice(1)) {
    const { state, tries, items } = states.get(around);
    if (isFinal(state)) states.set(around, { state: 'running', tries, items });
  }
}

/** The outermost map or group that was decided as a whole, since a part of one cannot run alone. */
function unitOf(states: InstanceStates, instance: Instance): Instance {
  const decidedWhole = (status: InstanceStatus): boolean => status.by !== undefined || status.error !== undefined;
  return [...lineage(instance)].findLast((around) => decidedWhole(states.get(around))) ?? instance;
}

function blank(states: InstanceStates, instance: Instance): void {
  for (const part of [...states.walk([instance])])
    states.set(part, { ...abandoned(states.get(part), 'cleared'), state: 'none' });
}

function reset(states: InstanceStates, instance: Instance): void {
  blank(states, instance);
  reopenAround(states, instance);
}

export function clear(states: InstanceStates, { tasks, downstream, onlyFailed }: Repair & { action: 'clear' }): void {
  const named = select(states, tasks);
  const chosen = onlyFailed ? failuresAmong(states, [...states.walk(named)]) : named;
  const cleared = restart(states, chosen, downstream);
  const approvals = restart(states, omittedApprovals(states, cleared), false);
  reopenOmitted(states, [...cleared, ...approvals]);
}

/**
 * Clears the setups that a repaired instance needs and whose teardowns have already run. Gives what it has cleared, or
 * undefined while one of those teardowns is still running.
 */
export function renewResources(states: InstanceStates, instance: Instance): Instance[] | undefined {
  const tornDown = [...lineage(instance)].flatMap((at) => {
    const hasRun = (node: Node): boolean => {
      const status = states.get(seenFrom(at, node));
      return !isUnstarted(status) && !status.by && isUpstreamOf(at.node, node);
    };
    return at.node.setups.filter((setup) => teardownsOf(setup).some(hasRun)).map((setup) => seenFrom(at, setup));
  });
  if (tornDown.some((setup) => teardownStatuses(states, setup).some(isTearingDown))) return undefined;
  return tornDown.length > 0 ? restart(states, tornDown, false) : [];
}

function teardownStatuses(states: InstanceStates, setup: Instance): InstanceStatus[] {
  return teardownsOf(setup.node).map((node) => states.get(seenFrom(setup, node)));
}

function restart(states: InstanceStates, instances: readonly Instance[], downstream: boolean): Instance[] {
  const chosen = new InstanceSet(instances.map((instance) => unitOf(states, instance)));
  // A running teardown is left to finish. Its setup then runs again for the tasks that were cleared.
  const mayClear = (next: Instance): boolean =>
    !(isTeardown(next.node) && setupsOf(next.node).length > 0 && isTearingDown(states.get(next)));
  for (const instance of chosen.all.values())
    chosen.addNext(instance, (next, from) => mayClear(next) && (downstream || needsClearing(states, next, from)));
  // Work cannot run again on a resource that was torn down, and a setup is not left without its teardown.
  const resources = new InstanceSet([]);
  for (const instance of chosen.all.values()) addResources(states, instance, resources);
  for (const instance of resources.all.values()) {
    addResources(states, instance, resources);
    resources.addNext(instance, (next, from) => mayClear(next) && needsClearing(states, next, from));
  }
  const all = [...chosen.all.values(), ...resources.all.values()];
  for (const instance of all) reset(states, instance);
  return all;
}

function addResources(states: InstanceStates, instance: Instance, resources: InstanceSet): void {
  for (const at of lineage(instance)) {
    for (const setup of at.node.spec.role === 'setup' ? [at.node, ...at.node.setups] : at.node.setups) {
      const statuses = teardownStatuses(states, seenFrom(at, setup));
      if (statuses.every(isUnstarted) || (setup !== at.node && statuses.some(isTearingDown))) continue;
      for (const node of [setup, ...teardownsOf(setup)]) resources.add(seenFrom(at, node));
    }
  }
}

export function mark(states: InstanceStates, { tasks, downstream, state }: Repair & { action: 'mark' }): void {
  const chosen = new InstanceSet(select(states, tasks));
  if (downstream) for (const instance of chosen.all.values()) chosen.addNext(instance, () => true);
  // While a resource is up, or may yet be, its setup and teardown are marked only if they are named.
  const named = new Set(typeof tasks === 'string' ? [] : select(states, tasks).map(({ node }) => node));
  const kept = [
    ...keptTeardowns(states, tasks).flatMap(({ teardown, setups }) => [teardown, ...setups]),
    ...teardownsStillNeeded(states, [...chosen.all.values()]),
  ];
  const spared = new Set([...states.walk(kept.filter(({ node }) => !named.has(node)))].map(instanceId));
  for (const id of spared) chosen.all.delete(id);
  // What was decided by the old state, without running, is decided again.
  const undecided = new InstanceSet([]);
  const wasDerived = (next: Instance): boolean =>
    states.get(next).by === 'rule' || states.get(next).state === 'scheduled';
  // A mark can change a list, and items belong to one list.
  const isStale = (next: Instance, from: Instance): boolean =>
    wasDerived(next) || (states.get(next).state !== 'none' && mapsOver(next.node, from.node));
  const changing = [...chosen.all.values()].filter(
    (instance) => states.get(instance).state !== state || isComposite(instance),
  );
  for (const instance of changing) undecided.addNext(instance, isStale);
  for (const instance of undecided.all.values()) undecided.addNext(instance, isStale);
  for (const instance of undecided.all.values()) reset(states, instance);

  for (const instance of chosen.all.values()) {
    const unit = unitOf(states, instance);
    const waiting = [...lineage(instance)].slice(1).find((around) => states.get(around).state === 'none');
    const around = waiting ?? (instanceId(unit) === instanceId(instance) ? undefined : unit);
    if (around && !chosen.all.has(instanceId(around))) {
      throw new Refusal(
        'conflict',
        `"${instanceId(instance)}" is part of "${instanceId(around)}", which has not run. Mark that instead.`,
      );
    }
    if (around) continue;
    for (const part of [...states.walk([instance])]) if (!spared.has(instanceId(part))) markOne(states, part, state);
    reopenAround(states, instance);
  }
}

function markOne(states: InstanceStates, instance: Instance, state: 'success' | 'failed' | 'skipped'): void {
  const status = states.get(instance);

  if (status.state === state && status.by === undefined) return;
  if (
    isComposite(instance) &&
    status.by === undefined &&
    status.state !== 'none' &&
    (status.items || !isMap(instance))
  ) {
    states.set(instance, { state: 'running', tries: status.tries, items: status.items });
    return;
  }
  const chose = state === 'success' ? skipsOf(instance.node.spec)?.choiceWhenMarked : undefined;
  states.set(instance, { ...abandoned(status, 'marked'), state, by: 'mark', chose });
}

/** Lays a run's instance states out for another version. Tasks whose shape differs there start afresh. */
export function upgrade(states: InstanceStates, graph: Graph): InstanceStates {
  const shapeOf = (node: Node | undefined): string =>
    JSON.stringify(node && [node.spec.type, node.spec.group, node.depth, node.spec.map?.over]);
  const sameShape = (node: Node): boolean => shapeOf(node) === shapeOf(graph.byId.get(node.spec.id));
  for (const instance of states.find(({ inFlight }) => inFlight === true)) {
    if ([...lineage(instance)].every(({ node }) => sameShape(node))) continue;
    throw new Refusal(
      'conflict',
      `"${instanceId(instance)}" is still running, and the latest version removes or reshapes it. Wait for it, or cancel the run first.`,
    );
  }
  for (const instance of [...states.walk()]) {
    if (sameShape(instance.node)) continue;
    const hadFailed = isFailure(states.get(instance).state) && !states.get(instance).by;
    blank(states, instance);
    if (hadFailed) reopenAround(states, instance);
  }
  const moved = states.movedTo(graph);
  const fresh: Instance[] = [];
  for (const instance of [...moved.walk()]) {
    if (shapeOf(instance.node) === shapeOf(states.graph.byId.get(instance.node.spec.id))) continue;
    // A new member of a group that was decided as a whole gets the group's state.
    const parent = parentOf(instance);
    const { state, by } = parent ? moved.get(parent) : moved.get(instance);
    if (parent && by) moved.set(instance, { ...carriedOver(moved.get(instance)), state, by });
    else fresh.push(instance);
  }
  restart(moved, fresh, false);
  return moved;
}
