import type { ComponentProps } from 'react';
import type { InstanceView } from '../../../lib/client';
import { TaskLink } from '../ui/links';
import { State, StateCounts, taskLook } from '../ui/state';
import { type Column, Table } from '../ui/tables/table';

const COLUMNS: Column<InstanceView>[] = [
  {
    title: 'Task',
    cell: ({ id, name, items }) => (
      <div className="two-lines">
        <span className="line">
          <TaskLink className="row-link truncate truncate-start" task={id} title={id}>
            <bdi>{id}</bdi>
          </TaskLink>
        </span>
        {name !== undefined && <span className="truncate muted">{name}</span>}
        {items && <StateCounts counts={items} />}
      </div>
    ),
  },
  {
    title: 'State',
    width: '180px',
    narrow: '132px',
    cell: ({ state, stale }) => <State state={taskLook(state, stale)} />,
  },
  { title: 'Tries', width: '80px', narrow: '36px', cell: ({ tries }) => tries || '–' },
];

type Props = Omit<ComponentProps<typeof Table<InstanceView>>, 'columns' | 'keyOf'>;

export function InstanceTable(props: Props) {
  return <Table {...props} columns={COLUMNS} keyOf={({ id }) => id} rowHeight={46} />;
}
