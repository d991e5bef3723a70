import type { Grid } from '../../../lib/client';
import { sectionsOf, shortName } from '../graph/outline';
import { type Look, TASK_STATES, taskLook } from '../ui/state';

export interface GridRow {
  readonly id: string;
  readonly name: string;
  readonly kind: 'task' | 'map' | 'group' | 'section';
  readonly depth: number;
  /** The positions in the grid's `tasks` of those that it stands for: its own, or all that its section holds. */
  readonly holds: number[];
}

/** Puts each task under its group and its sections, and leaves out what the closed sections hold. */
export function gridRows(tasks: Grid['tasks'], closed: ReadonlySet<string>): GridRow[] {
  const members = new Map<string | undefined, Omit<GridRow, 'depth'>[]>();
  const rows = new Map<string, Omit<GridRow, 'depth'>>();
  const groups = new Set(tasks.map(({ group }) => group));
  const add = (row: Omit<GridRow, 'depth'>, parent: string | undefined): void => {
    rows.set(row.id, row);
    members.get(parent)?.push(row) ?? members.set(parent, [row]);
  };
  for (const [position, task] of tasks.entries()) {
    const { id, group, sections = [], mapped } = task;
    const path = sectionsOf(task);
    for (const [depth, section] of path.entries()) {
      const name = shortName(sections[depth] ?? '', { group, sections: sections.slice(0, depth) });
      if (!rows.has(section)) add({ id: section, name, kind: 'section', holds: [] }, path[depth - 1] ?? group);
      rows.get(section)?.holds.push(position);
    }
    const kind = mapped ? 'map' : groups.has(id) ? 'group' : 'task';
    add({ id, name: shortName(id, task), kind, holds: [position] }, path.at(-1) ?? group);
  }
  const under = (parent: string | undefined, depth: number): GridRow[] =>
    (members.get(parent) ?? []).flatMap((row) => [
      { ...row, depth },
      ...(closed.has(row.id) ? [] : under(row.id, depth + 1)),
    ]);
  return under(undefined, 0);
}

/** A stale result is less pressing than work that has yet to end, and more so than a success. */
const MOST_PRESSING: readonly Look[] = TASK_STATES.flatMap((state) => (state === 'success' ? ['stale', state] : state));

/** The most pressing of these tasks in a run. Undefined if the run has none of them. */
export function cellOf(
  holds: readonly number[],
  { states, staleRows }: Pick<Grid['runs'][number], 'states' | 'staleRows'>,
): { position: number; look: Look } | undefined {
  const cells = holds.flatMap((position) => {
    const state = states[position];
    return state ? { position, look: taskLook(state, staleRows?.includes(position)) } : [];
  });
  return cells.sort((a, b) => MOST_PRESSING.indexOf(a.look) - MOST_PRESSING.indexOf(b.look))[0];
}
