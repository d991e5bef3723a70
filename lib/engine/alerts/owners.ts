import type { DagSpec, TaskSpec } from '../../spec/dag';

const ownedTasks = new WeakMap<DagSpec, ReadonlyMap<string, string>>();

/** The tasks that have an owner, their own or that of a group around them. A group comes before its members. */
function ownersByTask(spec: DagSpec): ReadonlyMap<string, string> {
  const known = ownedTasks.get(spec);
  if (known) return known;
  const owners = new Map<TaskSpec['id'], string>();
  for (const { id, group = '', owner = owners.get(group) } of spec.tasks) if (owner) owners.set(id, owner);
  ownedTasks.set(spec, owners);
  return owners;
}

/** Who should hear about these tasks: their own owners, and then the DAG's. */
export function ownersOf(spec: DagSpec, tasks: readonly string[]): string[] {
  const owners = [...tasks.map((task) => ownersByTask(spec).get(task)), spec.owner];
  return [...new Set(owners)].filter((owner) => owner !== undefined);
}
