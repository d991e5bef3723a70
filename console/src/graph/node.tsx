import { Box as BoxIcon, ChevronDown, ChevronRight, Folder, Layers } from 'lucide-react';
import { memo } from 'react';
import type { InstanceView, TaskNode } from '../../../lib/client';
import { inWords, plural } from '../ui/format';
import { IconButton } from '../ui/icon-button';
import { TaskLink } from '../ui/links';
import { type Counts, STATES, StateCounts, StateIcon, taskLook, toneOf, totalOf } from '../ui/state';
import { isGroup, KINDS } from '../ui/tasks/task-kinds';
import type { Box } from './layout';
import { shortName } from './outline';

interface Props {
  box: Box;
  instance?: InstanceView;
  /** It is in a run, but inside a map, where each item has a state of its own. */
  perItem: boolean;
  selected: boolean;
  onToggle(id: string): void;
}

export const Node = memo(
  ({ box: { task, open, x, y, width, height }, instance, perItem, selected, onToggle }: Props) => {
    const Kind = task.mapped ? Layers : KINDS[task.type].icon;
    const look = instance && taskLook(instance.state, instance.stale);
    const classes = [open ? 'group' : 'node', task.mapped && 'mapped', look && `${toneOf(look)} is-${look}`];
    return (
      <div
        className={classes.filter(Boolean).join(' ')}
        data-selected={selected}
        style={{ left: x, top: y, width, height }}
      >
        <TaskLink task={task.id} title={task.id} draggable={false}>
          {look ? <StateIcon state={look} /> : <Kind className="muted" />}
          <span className="node-name truncate">{task.name}</span>{' '}
          <span className="node-note truncate">{perItem ? 'For each item' : noteFor(task, instance)}</span>
          {instance && !isGroup(task) && Kind !== BoxIcon && <Kind className="node-kind" />}
        </TaskLink>
        {isGroup(task) && (
          <IconButton
            Icon={open ? ChevronDown : ChevronRight}
            small
            label={`Members of ${task.id}`}
            aria-expanded={open}
            onClick={() => onToggle(task.id)}
          />
        )}
      </div>
    );
  },
);

interface SectionProps extends Pick<Props, 'box' | 'onToggle'> {
  states: ReadonlyMap<string, InstanceView>;
}

/** A section has no state or panel of its own. The whole node folds it, and counts the states of its tasks. */
export const SectionNode = memo(({ box: { task, open, x, y, width, height }, states, onToggle }: SectionProps) => {
  const { id, name, holds = [] } = task;
  const counts: Counts = {};
  for (const { state } of holds.flatMap((held) => states.get(held) ?? [])) counts[state] = (counts[state] ?? 0) + 1;
  const Chevron = open ? ChevronDown : ChevronRight;
  return (
    <div className={open ? 'group' : 'node'} style={{ left: x, top: y, width, height }}>
      <button type="button" className="section-toggle" aria-expanded={open} onClick={() => onToggle(id)}>
        <Folder className="muted" />
        <span className="node-name truncate">{name}</span>{' '}
        <span className="node-note truncate">
          {totalOf(counts) > 0 ? <StateCounts counts={counts} /> : plural(holds.length, 'task')}
        </span>
        <Chevron className="node-kind" />
      </button>
    </div>
  );
});

function noteFor(task: TaskNode, instance: InstanceView | undefined) {
  if (!instance) return inWords([task.mapped && 'mapped', task.role ?? task.type].filter(Boolean).join(' '));
  const { state, items, chose, tries, stale } = instance;
  const { label } = STATES[taskLook(state, stale)];
  if (items && Object.values(items).filter(Boolean).length > 1) return <StateCounts counts={items} />;
  if (items) return `${label} · ${plural(totalOf(items), 'item')}`;
  const { waitingNote } = KINDS[task.type];
  if (waitingNote && state === 'deferred') return waitingNote;
  if (chose) return `Chose ${chose.map((id) => shortName(id, task)).join(', ') || 'no path'}`;
  return tries > 1 ? `${label} · try ${tries}` : label;
}
