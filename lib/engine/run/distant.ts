import { type Node, reach } from './graph';
import { type Instance, instanceId, seenFrom } from './states/instance';
import type { InstanceStates } from './states/instance-states';
import { type InstanceStatus, isSettled } from './states/instance-status';
import { isTeardown } from './teardowns';

// Two things depend on tasks at any distance: a gate can skip all that is downstream of it, and a teardown waits for
// all that is upstream. A list of those pairs grows with the square of a chain, so they are followed along the edges.

/** Every branch and gate that could skip a task, in the DAG's order. */
export function conditionsOf(node: Node): Node[] {
  const gates = new Set(isTeardown(node) ? [] : node.nearestGates);
  for (const gate of gates) for (const above of gate.nearestGates) gates.add(above);
  return [...node.conditions, ...gates].sort((a, b) => a.order - b.order);
}

/** What must have finished before a task starts, whatever its trigger rule. */
export function awaitedBy(node: Node): readonly Node[] {
  // A join can fail early while work behind it goes on. The resource must outlast that work.
  return isTeardown(node) ? [...new Set([...node.uses, ...reach([node], 'upstream')])] : node.uses;
}

export type GateResult = 'open' | 'closed' | undefined;

const isClosed = ({ state, chose }: InstanceStatus): boolean => state === 'success' && chose?.length === 0;

/** Whether any gate upstream of an instance is closed. Undefined while one of them still could be. */
export function checkGates(instance: Instance, states: InstanceStates): GateResult {
  const { nearestGates } = instance.node;
  if (nearestGates.length === 0 || isTeardown(instance.node)) return 'open';
  const mayBeClosed = states.count(isClosed) > 0;
  let result: GateResult = 'open';
  for (const gate of nearestGates) {
    const from = checkFrom(seenFrom(instance, gate), states, mayBeClosed);
    if (from === 'closed' || (from === undefined && !mayBeClosed)) return from;
    result &&= from;
  }
  return result;
}

/** The same, for a gate together with those upstream of it. */
function checkFrom(start: Instance, states: InstanceStates, mayBeClosed: boolean): GateResult {
  const known = states.gateResults(start.indices);
  const gates = new Set([start.node]);
  let result: GateResult = 'open';
  for (const gate of gates) {
    const earlier = known.get(gate);
    if (earlier === 'open') continue;
    const status = states.get({ node: gate, indices: start.indices });
    if (earlier === 'closed' || isClosed(status)) {
      result = 'closed';
      break;
    }
    if (!isSettled(status)) {
      if (!mayBeClosed) return undefined;
      result = undefined;
    }
    for (const above of gate.nearestGates) gates.add(above);
  }
  if (result) known.set(start.node, result);
  return result;
}

/** The tasks that may have been waiting for an instance to end. Those that must wait for another after it are left to that. */
export function waitingFor(instance: Instance, states: InstanceStates): Iterable<Node> {
  const { node } = instance;
  if (!node.skipsDescendants && !node.precedesTeardown) return node.dependants;
  const hasEnded = (other: Node): boolean => isSettled(states.get(seenFrom(instance, other)));
  const skips = isClosed(states.get(instance));
  const gated = node.skipsDescendants
    ? reach([node], 'downstream', (other) => skips || !other.skipsDescendants || hasEnded(other))
    : [];
  const beyond = reach([node], 'downstream', (other) => other.precedesTeardown && hasEnded(other));
  return new Set([...node.dependants, ...gated, ...[...beyond].filter(isTeardown)]);
}

/** Finds the tasks that depend on instances from a distance. Over many calls, it goes along no path twice. */
export class DistantDependants {
  private readonly belowGates = new Set<string>();
  private readonly beforeTeardowns = new Set<string>();

  of(instance: Instance): Node[] {
    const { node } = instance;
    const follow = (passed: Set<string>, leadsOn: (other: Node) => boolean): Node[] => [
      ...reach([node], 'downstream', (other) => {
        const id = instanceId(seenFrom(instance, other));
        return leadsOn(other) && !passed.has(id) && Boolean(passed.add(id));
      }),
    ];
    const gated = node.skipsDescendants ? follow(this.belowGates, () => true) : [];
    const beyond = node.precedesTeardown ? follow(this.beforeTeardowns, (other) => other.precedesTeardown) : [];
    return [...gated, ...beyond.filter(isTeardown)];
  }
}
