import type { DbtNode } from './description';

/** The nodes that one task runs. */
export interface Step {
  readonly kind: 'build' | 'test' | 'unit_test';
  /** What it builds or tests. A test with several parents, or none, is its own subject. */
  readonly subject: DbtNode;
  readonly nodes: readonly DbtNode[];
  readonly after: Set<Step>;
  /** Whether its subject has been built, and has passed its own tests, once this has succeeded. */
  readonly completes?: boolean;
}

const BUILT = ['model', 'seed', 'snapshot', 'function'];

/** Orders steps as `dbt build` orders nodes. `nodes` must have each after its parents. */
export function stepsOf(nodes: readonly DbtNode[]): Step[] {
  const isTest = ({ type }: DbtNode): boolean => type === 'test' || type === 'unit_test';
  const subjects = nodes.filter((node) => !isTest(node));
  const tests = nodes.filter((node) => isTest(node) && node.isSelected);
  const own = listsBy(
    tests.filter(({ type, parents }) => type === 'unit_test' || parents.length === 1),
    ({ type, parents }) => [`${type} ${parents[0]}`],
  );
  const shared = tests
    .filter(({ type, parents }) => type === 'test' && parents.length !== 1)
    .map((test): Step => ({ kind: 'test', subject: test, nodes: [test], after: new Set() }));
  const firstBelow = firstBelowAll(subjects);
  const guards = listsBy(shared, ({ subject }) => firstBelow(subject.parents));

  const steps: Step[] = [];
  // A node that has no step, being ephemeral, a source or not selected, passes on what it would have waited for.
  const built = new Map<string, readonly Step[]>();
  const tested = new Map<string, readonly Step[]>();
  for (const subject of subjects) {
    const { id, parents, isSelected, isEphemeral, type } = subject;
    let last = [...new Set([...parents.flatMap((parent) => tested.get(parent) ?? []), ...(guards.get(id) ?? [])])];
    const add = (kind: Step['kind'], members: readonly DbtNode[] | undefined, completes = false): void => {
      if (!members) return;
      last = [{ kind, subject, nodes: members, after: new Set(last), completes }];
      steps.push(...last);
    };
    if (isSelected) add('unit_test', own.get(`unit_test ${id}`));
    const [isBuilt, ownTests] = [isSelected && !isEphemeral && BUILT.includes(type), own.get(`test ${id}`)];
    if (isBuilt) add('build', [subject], !ownTests);
    built.set(id, last);
    add('test', ownTests, isBuilt);
    tested.set(id, last);
  }
  for (const { subject, after } of shared)
    for (const step of subject.parents.flatMap((parent) => built.get(parent) ?? [])) after.add(step);
  return [...steps, ...shared];
}

function listsBy<T>(items: readonly T[], keysOf: (item: T) => readonly string[]): Map<string, T[]> {
  const lists = new Map<string, T[]>();
  for (const item of items) for (const key of keysOf(item)) lists.get(key)?.push(item) ?? lists.set(key, [item]);
  return lists;
}

/**
 * A test with several parents holds back only the nodes that descend from all of them. This finds the first such
 * nodes, which the rest follow. Sets of nodes are bits, with earlier nodes in higher ones.
 */
function firstBelowAll(nodes: readonly DbtNode[]): (parents: readonly string[]) => string[] {
  const latestFirst = nodes.toReversed();
  const descendants = new Map<string, bigint>();
  const below = (id: string): bigint => descendants.get(id) ?? 0n;
  for (const [at, { id, parents }] of latestFirst.entries())
    for (const parent of parents) descendants.set(parent, below(parent) | below(id) | (1n << BigInt(at)));

  return (parents) => {
    const found: string[] = [];
    let rest = parents.reduce((common, parent) => common & below(parent), parents.length > 0 ? -1n : 0n);
    while (rest) {
      const at = rest.toString(2).length - 1;
      const id = latestFirst[at]?.id ?? '';
      found.push(id);
      rest &= ~(below(id) | (1n << BigInt(at)));
    }
    return found;
  };
}
