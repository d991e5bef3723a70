import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link, useNavigate, useSearch } from '@tanstack/react-router';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronDown, ChevronLeft, ChevronRight, ChevronsRight, Folder, Layers, RotateCcw } from 'lucide-react';
import { type MouseEvent, memo, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { Grid } from '../../../lib/client';
import { ClearRangeDialog } from '../actions/range-dialog';
import { useClient } from '../data/connection';
import { isLive, useDag } from '../data/queries';
import { LIST_MS, SLOW_MS } from '../data/query-client';
import { Empty, Loaded } from '../ui/feedback';
import { useFolding } from '../ui/folding';
import { plural } from '../ui/format';
import { DialogButton } from '../ui/forms/dialog-button';
import { IconButton } from '../ui/icon-button';
import { STATES, StateIcon, toneOf } from '../ui/state';
import { Durations, Trend } from './durations';
import { cellOf, type GridRow, gridRows } from './grid-rows';

const ROW_HEIGHT = 30;
const HEAD_HEIGHT = 170;

/** Tasks down, runs across, and each run's duration above it. */
export default function RunGrid({ dagId }: { dagId: string }) {
  const client = useClient();
  const { before } = useSearch({ from: '/dags/$dagId' });
  const [limit] = useState(() => Math.max(15, Math.min(50, Math.floor((innerWidth - 560) / 28))));
  const grid = useQuery({
    queryKey: ['grid', dagId, before, limit],
    queryFn: () => client.grid(dagId, { limit, after: before }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (before && !state.data?.runs.some(isLive) ? SLOW_MS : LIST_MS),
  });
  return (
    <Loaded query={grid} what="the grid">
      {(data) =>
        data.runs.length === 0 && !data.next && !before ? (
          <Empty title="No runs yet">Runs appear here when the schedule or a trigger starts them.</Empty>
        ) : (
          <>
            <div className="strip">
              <span className="muted">
                {plural(data.runs.length, 'run')}
                <Trend runs={data.runs} />
              </span>
              <div className="actions">
                <ClearRange dagId={dagId} runs={data.runs} />
                {data.next && (
                  <Link className="button small" from="/dags/$dagId" search={{ before: data.next }}>
                    <ChevronLeft /> Earlier
                  </Link>
                )}
                {before && (
                  <Link className="button small" from="/dags/$dagId" search={{}} activeOptions={{ exact: true }}>
                    Latest <ChevronsRight />
                  </Link>
                )}
              </div>
            </div>
            <Cells grid={data} />
          </>
        )
      }
    </Loaded>
  );
}

/** It starts with the dates that the grid shows. */
function ClearRange({ dagId, runs }: { dagId: string; runs: Grid['runs'] }) {
  const { data: dag } = useDag(dagId);
  if (!dag) return null;
  const dateOf = (at: number): string => {
    const run = runs.at(at);
    return run ? new Date(run.logicalDate).toLocaleDateString('sv', { timeZone: dag.timezone }) : '';
  };
  return (
    <DialogButton
      label="Clear a range"
      Icon={RotateCcw}
      look="small"
      offered={dag.permissions.includes('clear') && !dag.retired}
    >
      {(close) => <ClearRangeDialog dag={dag} range={{ from: dateOf(-1), to: dateOf(0) }} onClose={close} />}
    </DialogButton>
  );
}

function Cells({ grid }: { grid: Grid }) {
  const navigate = useNavigate();
  const scroller = useRef<HTMLDivElement>(null);
  const runs = useMemo(() => grid.runs.toReversed(), [grid.runs]);
  const [closed, toggle] = useFolding();
  const rows = useMemo(() => gridRows(grid.tasks, closed), [grid.tasks, closed]);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    scrollMargin: HEAD_HEIGHT,
    overscan: 6,
  });
  const inView = virtual.getVirtualItems();
  // The latest run is on the right.
  useLayoutEffect(() => void scroller.current?.scrollTo(scroller.current.scrollWidth, 0), []);

  // One handler serves a thousand plain links, which are far cheaper than the router's.
  function follow(event: MouseEvent): void {
    const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (!href || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    void navigate({ href });
  }

  return (
    <div ref={scroller} className="grid">
      <table aria-label="Tasks by runs" aria-rowcount={rows.length + 1}>
        <thead style={{ height: HEAD_HEIGHT }}>
          <Durations runs={runs} />
        </thead>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: Enter on a link makes a click */}
        <tbody
          style={{ height: virtual.getTotalSize(), paddingTop: (inView[0]?.start ?? HEAD_HEIGHT) - HEAD_HEIGHT }}
          onClick={follow}
        >
          {inView.map(({ index }) => {
            const row = rows[index];
            const shared = { index, runs, tasks: grid.tasks, onToggle: toggle };
            return row && <Row key={row.id} row={row} closed={closed.has(row.id)} {...shared} />;
          })}
        </tbody>
      </table>
    </div>
  );
}

interface RowProps {
  row: GridRow;
  index: number;
  tasks: Grid['tasks'];
  runs: Grid['runs'];
  closed: boolean;
  onToggle(id: string): void;
}

/** A closed section shows the most pressing state of its tasks, and leads to that task. */
const Row = memo(({ row: { id, name, kind, depth, holds }, index, tasks, runs, closed, onToggle }: RowProps) => (
  <tr aria-rowindex={index + 2} style={{ height: ROW_HEIGHT }}>
    <th scope="row" title={kind === 'section' ? name : id}>
      <span className="truncate" style={{ marginLeft: 14 * depth }}>
        {name}
      </span>
      {kind === 'map' && <Layers className="muted" />}
      {kind === 'group' && <Folder className="muted" />}
      {kind === 'section' && (
        <IconButton
          Icon={closed ? ChevronRight : ChevronDown}
          small
          label={`Tasks of ${name}`}
          aria-expanded={!closed}
          onClick={() => onToggle(id)}
        />
      )}
    </th>
    {runs.map((run) => {
      const { dagId, runId } = run;
      const cell = kind === 'section' && !closed ? undefined : cellOf(holds, run);
      const task = cell && tasks[cell.position];
      if (!cell || !task) return <td key={runId} />;
      const words = `${task.id}: ${STATES[cell.look].label} in ${runId}`;
      return (
        <td key={runId}>
          <a
            className={`${toneOf(cell.look)} is-${cell.look}`}
            href={`/dags/${dagId}/runs/${encodeURIComponent(runId)}?task=${encodeURIComponent(task.id)}`}
            title={words}
            aria-label={words}
            // A keyboard takes the run's link above, and need not stop at every cell.
            tabIndex={-1}
          >
            <StateIcon state={cell.look} />
          </a>
        </td>
      );
    })}
  </tr>
));
