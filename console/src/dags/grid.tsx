import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Link, useNavigate, useSearch } from '@tanstack/react-router';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronLeft, ChevronsRight, Folder, Layers, RotateCcw } from 'lucide-react';
import { type MouseEvent, memo, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { Grid } from '../../../lib/client';
import { ClearRangeDialog } from '../actions/range-dialog';
import { useClient } from '../data/connection';
import { isLive, useDag } from '../data/queries';
import { LIST_MS, SLOW_MS } from '../data/query-client';
import { Empty, Loaded } from '../ui/feedback';
import { plural } from '../ui/format';
import { DialogButton } from '../ui/forms/dialog-button';
import { STATES, StateIcon, taskLook, toneOf } from '../ui/state';
import { Durations, Trend } from './durations';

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
  const virtual = useVirtualizer({
    count: grid.tasks.length,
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
      <table aria-label="Tasks by runs" aria-rowcount={grid.tasks.length + 1}>
        <thead style={{ height: HEAD_HEIGHT }}>
          <Durations runs={runs} />
        </thead>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: Enter on a link makes a click */}
        <tbody
          style={{ height: virtual.getTotalSize(), paddingTop: (inView[0]?.start ?? HEAD_HEIGHT) - HEAD_HEIGHT }}
          onClick={follow}
        >
          {inView.map(({ index }) => {
            const task = grid.tasks[index];
            return (
              task && (
                <Row
                  key={task.id}
                  task={task}
                  index={index}
                  runs={runs}
                  isGroup={grid.tasks[index + 1]?.group === task.id}
                />
              )
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

interface RowProps {
  task: Grid['tasks'][number];
  index: number;
  runs: Grid['runs'];
  isGroup: boolean;
}

const Row = memo(({ task: { id, group, mapped }, index, runs, isGroup }: RowProps) => (
  <tr aria-rowindex={index + 2} style={{ height: ROW_HEIGHT }}>
    <th scope="row" title={id}>
      <span className="truncate" style={{ marginLeft: group ? 14 * group.split('.').length : 0 }}>
        {id.startsWith(`${group}.`) ? id.slice(`${group}.`.length) : id}
      </span>
      {mapped ? <Layers className="muted" /> : isGroup && <Folder className="muted" />}
    </th>
    {runs.map(({ dagId, runId, states, staleRows }) => {
      const own = states[index];
      const state = own && taskLook(own, staleRows?.includes(index));
      const words = state && `${id}: ${STATES[state].label} in ${runId}`;
      return (
        <td key={runId}>
          {words && (
            <a
              className={`${toneOf(state)} is-${state}`}
              href={`/dags/${dagId}/runs/${encodeURIComponent(runId)}?task=${encodeURIComponent(id)}`}
              title={words}
              aria-label={words}
              // A keyboard takes the run's link above, and need not stop at every cell.
              tabIndex={-1}
            >
              <StateIcon state={state} />
            </a>
          )}
        </td>
      );
    })}
  </tr>
));
