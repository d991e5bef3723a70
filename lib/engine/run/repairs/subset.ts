import type { DagSpec } from '../../../spec/dag';
import { Refusal } from '../../../spec/errors';
import { skipsOf } from '../../kinds/table';
import { conditionsOf } from '../distant';
import { graphOf, type Node, reach } from '../graph';
import { type Instance, outermostOf } from '../states/instance';
import type { InstanceStates } from '../states/instance-states';
import { teardownsOf } from '../teardowns';
import { needsApprover } from './approvals';

/** The named tasks, with what they cannot run without: the outputs they use, their branches, approvers, setups and teardowns. */
export function withNeeds(spec: DagSpec, ids: readonly string[]): string[] {
  const graph = graphOf(spec);
  const named = (id: string): Node => {
    const node = graph.byId.get(id);
    if (node && !node.group) return node;
    const choices = graph.top.slice(0, 20).map((top) => top.spec.id);
    const problem = `"${id}" is not a task or outermost group of DAG "${spec.id}".`;
    throw new Refusal('invalid', `tasks: ${problem} Choose from: ${choices.join(', ')}.`);
  };
  const decidesFor = (node: Node): boolean => skipsOf(node.spec) !== undefined || needsApprover(node);
  const chosen = new Set([...ids.map(named), ...[...reach(ids.map(named), 'upstream')].filter(decidesFor)]);
  for (const node of chosen) {
    const teardowns = node.spec.role === 'setup' ? teardownsOf(node) : [];
    for (const need of [...node.spec.uses.map(named), ...conditionsOf(node), ...node.setups, ...teardowns])
      chosen.add(need);
  }
  return [...chosen].map((node) => node.spec.id);
}

/** Leaves every other task out. One that would have run counts as a success for trigger rules. */
export function omitOthers(states: InstanceStates, ids: readonly string[]): void {
  const kept = new Set(ids);
  const others = states.graph.top.filter(({ spec }) => !kept.has(spec.id)).map((node) => ({ node, indices: [] }));
  for (const instance of others) states.set(instance, { state: 'none', tries: 0, by: 'omitted' });
}

/** Reopens the omitted tasks that lie between two cleared ones, so that the later of the two waits for the earlier. */
export function reopenOmitted(states: InstanceStates, cleared: readonly Instance[]): void {
  if (states.count(({ by }) => by === 'omitted') === 0) return;
  const nodes = outermostOf(cleared);
  const upstream = reach(nodes, 'upstream');
  for (const node of reach(nodes, 'downstream')) {
    const instance = { node, indices: [] };
    const { by, tries } = states.get(instance);
    if (by === 'omitted' && upstream.has(node)) states.set(instance, { state: 'none', tries, by });
  }
}

export function omittedIn(states: InstanceStates): string[] {
  return states.graph.top
    .filter((node) => states.get({ node, indices: [] }).by === 'omitted')
    .map(({ spec }) => spec.id);
}
