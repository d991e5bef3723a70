import { kindOf } from '../../kinds/table';
import type { Graph, Node } from '../graph';

/** A task, with an index for each map around it. A mapped task's items have one more than the map as a whole. */
export interface Instance {
  readonly node: Node;
  readonly indices: readonly number[];
}

export function suffixOf(indices: readonly number[]): string {
  return indices.reduce((suffix, index) => `${suffix}[${index}]`, '');
}

export function instanceId({ node, indices }: Instance): string {
  return node.spec.id + suffixOf(indices);
}

const WITH_INDICES = /^[^[]*(?:\[\d+\])+$/;

export function splitInstanceId(id: string): { task: string; indices: number[] } {
  const at = id.indexOf('[');
  if (at < 0 || !WITH_INDICES.test(id)) return { task: id, indices: [] };
  return {
    task: id.slice(0, at),
    indices: id
      .slice(at + 1, -1)
      .split('][')
      .map(Number),
  };
}

/** Finds an instance that the graph allows. Whether a run has expanded that far is another matter. */
export function parseInstance(graph: Graph, id: string): Instance | undefined {
  const { task, indices } = splitInstanceId(id);
  const node = graph.byId.get(task);
  const own = node ? indices.length - node.depth : -1;
  return node && (own === 0 || (own === 1 && node.spec.map)) ? { node, indices } : undefined;
}

export function isItem({ node, indices }: Instance): boolean {
  return indices.length > node.depth;
}

/** A mapped task as a whole, rather than one of its items. */
export function isMap(instance: Instance): boolean {
  return instance.node.spec.map !== undefined && !isItem(instance);
}

/** A map or a group: its state follows from what is inside it. */
export function isComposite(instance: Instance): boolean {
  return isMap(instance) || kindOf(instance.node.spec).mode === 'group';
}

export function itemOf({ node, indices }: Instance, index: number): Instance {
  return { node, indices: [...indices, index] };
}

/** The instance of `node` that `from` sees: the one in the same items of the maps around both. */
export function seenFrom(from: Instance, node: Node): Instance {
  return { node, indices: from.indices.length === node.depth ? from.indices : from.indices.slice(0, node.depth) };
}

/** An item's map, or a member's group. */
export function parentOf(instance: Instance): Instance | undefined {
  if (isItem(instance)) return seenFrom(instance, instance.node);
  return instance.node.group && { node: instance.node.group, indices: instance.indices };
}

/** An instance, and then each item, map and group around it. */
export function* lineage(instance: Instance): Generator<Instance> {
  for (let at: Instance | undefined = instance; at; at = parentOf(at)) yield at;
}

export function outermostOf(instances: readonly Instance[]): Set<Node> {
  return new Set(instances.map((instance) => ([...lineage(instance)].at(-1) ?? instance).node));
}
