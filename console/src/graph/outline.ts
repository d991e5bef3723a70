import type { TaskNode } from '../../../lib/client';

/** A task, a group or a section. Its `after` names only its siblings. */
export interface GraphNode extends TaskNode {
  readonly name: string;
  /** On a section: the tasks inside it, at any depth. */
  readonly holds?: string[];
}

/** The sections around a task, and then the task. */
type Path = readonly string[];

export interface Outline {
  /** By the id of the group or section that holds them. */
  readonly members: ReadonlyMap<string | undefined, readonly GraphNode[]>;
  /** The tasks' own edges that each edge of a section stands for, by its two ids. */
  readonly crossings: ReadonlyMap<string, readonly (readonly [from: Path, to: Path])[]>;
}

export function shortName(id: string, { group, sections = [] }: Pick<TaskNode, 'group' | 'sections'>): string {
  const around = [group ?? [], sections].flat().findLast((outer) => id.startsWith(`${outer}.`));
  return around === undefined ? id : id.slice(around.length + 1);
}

/** A section's node has a slash in its id, so it cannot be taken for a task of the same name. */
export function sectionsOf({ group = '', sections = [] }: Pick<TaskNode, 'group' | 'sections'>): string[] {
  return sections.map((_, depth) => [group, ...sections.slice(0, depth + 1)].join('/'));
}

/** Gives the nodes of all the groups and sections around a task. */
export function foldersAround(tasks: readonly TaskNode[]): (id: string | undefined) => string[] {
  const byId = new Map<string | undefined, TaskNode>(tasks.map((task) => [task.id, task]));
  const around = (id: string | undefined): string[] => {
    const task = byId.get(id);
    return task ? [...around(task.group), task.group ?? [], ...sectionsOf(task)].flat() : [];
  };
  return around;
}

/** Sorts tasks into their groups and sections, and moves each edge out to the level at which its ends are siblings. */
export function outlineOf(tasks: readonly TaskNode[]): Outline {
  const members = new Map<string | undefined, GraphNode[]>();
  const crossings = new Map<string, [Path, Path][]>();
  const nodes = new Map<string, GraphNode>();
  const paths = new Map(tasks.map((task) => [task.id, [...sectionsOf(task), task.id]]));
  const add = (node: GraphNode, parent: string | undefined): void => {
    nodes.set(node.id, node);
    members.get(parent)?.push(node) ?? members.set(parent, [node]);
  };
  for (const task of tasks) {
    const { group, sections = [] } = task;
    const path = paths.get(task.id) ?? [];
    for (const [depth, id] of path.slice(0, -1).entries()) {
      const name = shortName(sections[depth] ?? '', { group, sections: sections.slice(0, depth) });
      const section = { id, name, type: 'group', triggerRule: 'always', mapped: false } as const;
      if (!nodes.has(id)) add({ ...section, after: [], holds: [] }, path[depth - 1] ?? group);
      nodes.get(id)?.holds?.push(task.id);
    }
    add({ ...task, name: shortName(task.id, task), after: [] }, path.at(-2) ?? group);
    for (const upstream of task.after) {
      const source = paths.get(upstream) ?? [];
      const depth = path.findIndex((id, at) => id !== source[at]);
      const [from = '', to = ''] = [source[depth], path[depth]];
      const known = crossings.get(`${from} ${to}`);
      if (known) known.push([source, path]);
      else nodes.get(to)?.after.push(from);
      if (!known && (from !== upstream || to !== task.id)) crossings.set(`${from} ${to}`, [[source, path]]);
    }
  }
  return { members, crossings };
}
