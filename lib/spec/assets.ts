import type { AssetCondition } from './dag';

/** One asset in a condition: its name alone if any update will do. */
export type Leaf = Exclude<AssetCondition, { needs: unknown }>;

export function isLeaf(condition: AssetCondition): condition is Leaf {
  return typeof condition === 'string' || 'partitionsOf' in condition;
}

function leavesIn(condition: AssetCondition | undefined): Leaf[] {
  if (condition === undefined) return [];
  return isLeaf(condition) ? [condition] : condition.of.flatMap(leavesIn);
}

export function assetsIn(condition: AssetCondition | undefined): string[] {
  return leavesIn(condition).map((leaf) => (typeof leaf === 'string' ? leaf : leaf.partitionsOf));
}

/** The assets of which any update will do. */
export function updatesIn(condition: AssetCondition | undefined): string[] {
  return leavesIn(condition).filter((leaf) => typeof leaf === 'string');
}

/** The assets whose partitions it needs. */
export function partitionsIn(condition: AssetCondition | undefined): string[] {
  return [...new Set(leavesIn(condition).flatMap((leaf) => (typeof leaf === 'string' ? [] : leaf.partitionsOf)))];
}

export function needsPartitions({ assets }: { readonly assets?: AssetCondition }): boolean {
  return partitionsIn(assets).length > 0;
}

/** The assets whose partitions each get a run, where there is no schedule. Of several that are all needed, the first. */
export function followedIn(condition: AssetCondition | undefined): string[] {
  if (condition === undefined || isLeaf(condition)) return partitionsIn(condition);
  const parts = condition.of.map(followedIn);
  return condition.needs === 'any' ? parts.flat() : (parts.find((assets) => assets.length > 0) ?? []);
}

/** What is left of a condition once only some of its assets matter. */
export function only(condition: AssetCondition, matters: (leaf: Leaf) => boolean): AssetCondition | undefined {
  if (isLeaf(condition)) return matters(condition) ? condition : undefined;
  const of = condition.of.flatMap((part) => only(part, matters) ?? []);
  return of.length > 0 ? { ...condition, of } : undefined;
}

/** The part of a condition that is not met. Undefined if it holds. */
export function unmet(condition: AssetCondition, isMet: (leaf: Leaf) => boolean): AssetCondition | undefined {
  if (isLeaf(condition)) return isMet(condition) ? undefined : condition;
  const of = condition.of.flatMap((part) => unmet(part, isMet) ?? []);
  return of.length === 0 || (condition.needs === 'any' && of.length < condition.of.length)
    ? undefined
    : { ...condition, of };
}

/** Whether it holds by updates alone. */
export function holds(condition: AssetCondition, isFresh: (asset: string) => boolean): boolean {
  return unmet(condition, (leaf) => typeof leaf === 'string' && isFresh(leaf)) === undefined;
}

export function describeAssets(condition: AssetCondition, nested = false): string {
  if (isLeaf(condition)) return typeof condition === 'string' ? condition : `partitions of ${condition.partitionsOf}`;
  const text = condition.of
    .map((part) => describeAssets(part, nested || condition.of.length > 1))
    .join(condition.needs === 'all' ? ' and ' : ' or ');
  return nested && condition.of.length > 1 ? `(${text})` : text;
}
