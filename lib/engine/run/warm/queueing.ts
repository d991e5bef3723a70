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

/** Tests for a very short item that cannot add a container, since its fleet already has a step for each that it may start. */
export function onlyQueues({ record, version, states }: OpenRun, { now, fact }: Context): (item: Instance) => boolean {
  const fleetOf = ({ spec }: Node) => fleetOfTask(spec, record, version, now);
  const decide = (node: Node): boolean => {
    const { name, shape } = fleetOf(node) ?? {};
    if (!name || !shape) return false;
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
