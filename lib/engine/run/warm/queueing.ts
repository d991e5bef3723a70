import type { DagSpec } from '../../../spec/dag';
import type { Context } from '../../decision';
import type { Node } from '../graph';
import type { OpenRun } from '../run-scope';
import type { Instance } from '../states/instance';
import { isQuick, MOST_QUICK_STEPS } from './batches';
import { leadOf } from './expecting';
import { fleetOfTask } from './shape';

// A limit on a run's tasks that its author did not set is there to bound its containers. Very short items go to warm
// ones in batches, for which far more must be in flight.

/** How many more may be in flight for that. */
export function roomForBatches({ states }: OpenRun, context: Context): number {
  return states.graph.spec.limitsOnlyContainers && leadOf(context) !== undefined ? MOST_QUICK_STEPS : 0;
}

/** Its items would hold a pool's slots, or places in its queue, that other runs wait for. */
function needsSlots({ spec }: Node, { maxActiveTasks }: DagSpec): boolean {
  const placements = spec.type === 'container' ? [spec, ...(spec.routes ?? []).map(({ placement }) => placement)] : [];
  return maxActiveTasks !== undefined || placements.some(({ pool }) => pool !== undefined);
}

/** Tests for a very short item that cannot add a container, since its fleet already has a step for each that it may start. */
export function onlyQueues({ record, version, states }: OpenRun, { now, fact }: Context): (item: Instance) => boolean {
  const fleetOf = ({ spec }: Node) => fleetOfTask(spec, record, version, now);
  const decide = (node: Node): boolean => {
    const { name, shape } = fleetOf(node) ?? {};
    if (!name || !shape || needsSlots(node, states.graph.spec)) return false;
    const inFlight = states.find((status) => status.inFlight === true, shape.maxContainers);
    if (inFlight.filter((other) => fleetOf(other.node)?.name === name).length < shape.maxContainers) return false;
    const fleet = fact('fleet', { dagId: record.id.dagId, runId: record.id.runId, name });
    return fleet !== undefined && isQuick(fleet, node.spec.id);
  };
  const known = new Map<Node, boolean>();
  return ({ node, indices }) => {
    if (!known.has(node)) known.set(node, indices.length > 0 && decide(node));
    return known.get(node) === true;
  };
}

/** Counts the items of other tasks that are in flight and can have no container, since their task fills its fleet. */
export function queuedBeside({ record, version, states }: OpenRun, { now }: Context): (one: Instance) => number {
  let queued: Map<Node, number> | undefined;
  const count = (): Map<Node, number> => {
    const beyond = new Map<Node, number>();
    for (const { node } of states.find(({ inFlight, deferrable }) => inFlight === true && !deferrable)) {
      const containers = fleetOfTask(node.spec, record, version, now)?.shape.maxContainers ?? Infinity;
      beyond.set(node, (beyond.get(node) ?? -containers) + 1);
    }
    return beyond;
  };
  return (one) => {
    queued ??= count();
    return [...queued].reduce((sum, [node, beyond]) => sum + (node === one.node ? 0 : Math.max(0, beyond)), 0);
  };
}
