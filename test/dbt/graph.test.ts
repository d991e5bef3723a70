import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { DbtNode } from '../../cdk/dbt/description';
import { type Step, stepsOf } from '../../cdk/dbt/graph';

const drawn = fc.record({
  type: fc.constantFrom('model', 'model', 'ephemeral', 'source', 'test', 'test', 'unit_test'),
  picks: fc.array(fc.nat(), { maxLength: 3 }),
  isSelected: fc.constantFrom(true, true, true, false),
});

const projects = fc.array(drawn, { minLength: 8, maxLength: 25 }).map((all) => {
  const nodes: DbtNode[] = [];
  for (const [at, { type, picks, isSelected }] of all.entries()) {
    const earlier = nodes.filter((node) => node.type === 'model' || (node.type === 'source' && type !== 'unit_test'));
    const picked = [...new Set(picks.flatMap((pick) => earlier[pick % earlier.length]?.id ?? []))];
    const parents = picked.slice(0, { source: 0, unit_test: 1 }[type as string]);
    const [id, isEphemeral] = [`${type}${at}`, type === 'ephemeral'];
    const rest = { name: id, package: 'shop', file: '', docs: '', asset: null };
    nodes.push({ id, type: isEphemeral ? 'model' : type, parents, isSelected, isEphemeral, ...rest });
  }
  return nodes;
});

function reached<T>(from: Iterable<T>, next: (item: T) => Iterable<T>): Set<T> {
  const all = new Set(from);
  for (const item of all) for (const other of next(item)) all.add(other);
  return all;
}

/** dbt's rules, word for word: what each node that runs must wait for. */
function waitsUnderDbt(nodes: readonly DbtNode[]): Record<string, string[]> {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const parentsOf = (node: DbtNode) => node.parents.flatMap((id) => byId.get(id) ?? []);
  const runs = (node: DbtNode): boolean =>
    node.isSelected &&
    !node.isEphemeral &&
    node.type !== 'source' &&
    (node.type !== 'unit_test' || parentsOf(node).some(({ isSelected }) => isSelected));
  const gatesOf = (model: DbtNode): DbtNode[] => {
    const ancestors = reached(parentsOf(model), parentsOf);
    const covers = (test: DbtNode) => test.parents.length > 0 && parentsOf(test).every((each) => ancestors.has(each));
    return [...parentsOf(model), ...nodes.filter((node) => node.type === 'test' && covers(node))];
  };
  const before = (node: DbtNode): DbtNode[] => {
    if (node.type === 'test') return parentsOf(node);
    if (node.type === 'unit_test') return parentsOf(node).flatMap(gatesOf);
    return [...gatesOf(node), ...nodes.filter(({ type, parents }) => type === 'unit_test' && parents[0] === node.id)];
  };
  const waits = (node: DbtNode) => [...reached(before(node), before)].filter(runs).map(({ id }) => id);
  return Object.fromEntries(nodes.filter(runs).map((node) => [node.id, waits(node).sort()]));
}

test('in any project, each node waits for just what it would under dbt build', () => {
  const idsIn = (step: Step) => step.nodes.map(({ id }) => id);
  const waits = (step: Step) => [...reached(step.after, ({ after }) => after)].flatMap(idsIn).sort();
  const holds = fc.property(projects, (nodes) => {
    const ours = stepsOf(nodes).flatMap((step) => idsIn(step).map((id) => [id, waits(step)]));
    expect(Object.fromEntries(ours)).toEqual(waitsUnderDbt(nodes));
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});
