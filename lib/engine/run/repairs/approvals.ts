import { Refusal } from '../../../spec/errors';
import { questionOf } from '../../kinds/table';
import { type Node, reach } from '../graph';
import { type Instance, instanceId, lineage, outermostOf, seenFrom } from '../states/instance';
import type { InstanceStates } from '../states/instance-states';

// An approval that names its approvers is worth nothing if anyone else can go round it.

function approversIn({ spec, members }: Node): (readonly string[])[] {
  const question = questionOf(spec);
  return question?.guardsDownstream ? [question.approvers] : members.flatMap(approversIn);
}

export function needsApprover(node: Node): boolean {
  return approversIn(node).length > 0;
}

/** The approvals before these instances that a backfill left out, and that would otherwise count as given. */
export function omittedApprovals(states: InstanceStates, instances: readonly Instance[]): Instance[] {
  const omitted = states.graph.top
    .map((node) => ({ node, indices: [] }))
    .filter((instance) => needsApprover(instance.node) && states.get(instance).by === 'omitted');
  if (omitted.length === 0) return [];
  const upstream = reach(outermostOf(instances), 'upstream');
  return omitted.filter(({ node }) => upstream.has(node));
}

/**
 * Refuses a mark that passes an approval, a group around one or a task that one has not let through, unless one of
 * these names may answer it.
 */
export function checkApprovals(before: InstanceStates, after: InstanceStates, names: readonly string[]): void {
  const guards = [...after.graph.byId.values()].flatMap((node) => {
    const others = approversIn(node).find((approvers) => !names.some((name) => approvers.includes(name)));
    return others ? [{ node, others, downstream: reach([node], 'downstream') }] : [];
  });
  for (const instance of guards.length > 0 ? after.walk() : []) {
    const [was, { state, by }] = [before.get(instance), after.get(instance)];
    if (by !== 'mark' || state === 'failed' || was.state === state) continue;
    const wasLetThrough = was.state !== 'none' && was.by === undefined;
    const around = state === 'success' && !wasLetThrough ? [...lineage(instance)] : [];
    const guard = guards.find(
      ({ node, downstream }) =>
        node === instance.node ||
        around.some((at) => downstream.has(at.node) && after.get(seenFrom(at, node)).state !== 'success'),
    );
    if (guard) {
      throw new Refusal(
        'forbidden',
        `"${instanceId(instance)}" needs the approval of "${guard.node.spec.id}", so it can be marked ${state} only by: ${guard.others.join(', ')}.`,
      );
    }
  }
}
