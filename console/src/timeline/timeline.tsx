import { Link, useSearch } from '@tanstack/react-router';
import { Route } from 'lucide-react';
import { memo, useEffect, useMemo } from 'react';
import type { AttemptSpan, RunView } from '../../../lib/client';
import { Cost } from '../cost/cost';
import { totalCostOf, warmContainersOf } from '../cost/prices';
import { isLive, useBlocker, useTimeline, useWarmContainers } from '../data/queries';
import { durationScale } from '../ui/duration-scale';
import { Callout, Empty, Loaded } from '../ui/feedback';
import { formatDuration, formatTick, inWords, plural } from '../ui/format';
import { WHEN_CHOSEN } from '../ui/layout';
import { TaskLink } from '../ui/links';
import { STATES, StateIcon } from '../ui/state';
import { type Column, Table } from '../ui/tables/table';
import { Sentence, useNow } from '../ui/time';
import { criticalPath, type Lane, type LanePhase, lanesOf, timeIn, totalTime } from './lanes';

const PHASES: readonly LanePhase[] = ['waiting', 'provisioning', 'running'];

export default function Timeline({ run }: { run: RunView }) {
  const spans = useTimeline(run);
  // The order and the critical path need every attempt, so it reads on without being scrolled.
  useEffect(() => {
    if (spans.hasNextPage && !spans.isFetching && !spans.isError) void spans.fetchNextPage();
  });
  return (
    <Loaded query={spans} what="the timeline">
      {(data) => <Lanes run={run} spans={data} complete={!spans.hasNextPage} />}
    </Loaded>
  );
}

const RunCost = memo(({ run, spans }: { run: RunView; spans: readonly AttemptSpan[] }) => {
  const { data: listed, error } = useWarmContainers(run);
  if (!listed) return error && <span className="fault">The cost could not be estimated.</span>;
  const dollars = totalCostOf(spans, listed);
  const [steps, containers] = [spans.filter(({ agent }) => agent).length, warmContainersOf(spans, listed).length];
  return (
    <>
      {steps > containers && (
        <span className="muted">{`${plural(steps, 'step')} in ${plural(containers, 'warm container')}.`}</span>
      )}
      {dollars > 0 && <Cost of={spans} dollars={dollars} />}
    </>
  );
});

function Lanes({ run, spans, complete }: { run: RunView; spans: readonly AttemptSpan[]; complete: boolean }) {
  const now = useNow(isLive(run) ? 1000 : 3_600_000);
  const { tries } = useSearch({ from: '/dags/$dagId/runs/$runId' });
  const since = tries === 'all' ? '' : (run.reopenedAt ?? '');
  const lanes = useMemo(
    () =>
      lanesOf(
        spans.filter(({ createdAt }) => createdAt >= since),
        now,
      ),
    [spans, since, now],
  );
  const critical = useMemo(() => criticalPath(complete ? lanes : [], run.tasks), [lanes, run.tasks, complete]);
  const { advice } = useBlocker(run).data ?? {};
  const start = lanes[0]?.from ?? 0;
  const { scale, ticks } = durationScale(lanes.reduce((end, { to }) => Math.max(end, to), start) - start, 100, 4);

  const columns: Column<Lane>[] = [
    {
      title: 'Task',
      width: '240px',
      narrow: 'minmax(0, 1fr)',
      cell: ({ instance, state }) => (
        <span className="line">
          <StateIcon state={state} />
          <TaskLink className="row-link truncate truncate-start" task={instance} title={instance}>
            <bdi>{instance}</bdi>
            <span className="unseen">: {STATES[state].label}</span>
          </TaskLink>
          {critical.has(instance) && <Route className="critical-mark" role="img" aria-label="On the critical path" />}
        </span>
      ),
    },
    {
      title: 'Time since the first task',
      width: 'minmax(0, 1fr)',
      narrow: 'minmax(0, 0.8fr)',
      heading: (
        <span className="ruler" aria-hidden>
          {ticks.slice(0, -1).map((tick) => (
            <span key={tick} style={{ left: `${scale(tick)}%` }}>
              {formatTick(tick)}
            </span>
          ))}
        </span>
      ),
      cell(lane) {
        const words = PHASES.map((phase) => `${inWords(phase)} ${formatDuration(timeIn(phase, lane))}`).join(', ');
        return (
          <TaskLink
            className={`lane ${critical.has(lane.instance) ? 'critical' : ''}`}
            task={lane.instance}
            title={words}
            aria-label={words}
            tabIndex={-1}
            style={{ backgroundSize: `${scale(ticks[1] ?? 0)}% 100%` }}
          >
            {lane.segments.map(({ phase, from, to, failed }) => (
              <span
                key={`${phase} ${from}`}
                className={`phase ${phase} ${failed ? 'failed' : ''}`}
                style={{ left: `${scale(from - start)}%`, width: `${scale(to - from)}%` }}
              />
            ))}
          </TaskLink>
        );
      },
    },
    { title: 'Total', width: '64px', narrow: '52px', cell: (lane) => formatDuration(totalTime(lane)) },
  ];

  return (
    <>
      <div className="strip legend">
        {run.reopenedAt && (
          <nav className="segments" aria-label="Tries shown">
            {([undefined, 'all'] as const).map((tries) => (
              <Link
                key={tries ?? 'rerun'}
                to="."
                search={(others) => ({ ...others, tries })}
                activeOptions={WHEN_CHOSEN}
              >
                {tries ? 'Every try' : 'Latest rerun'}
              </Link>
            ))}
          </nav>
        )}
        {PHASES.map((phase) => (
          <span key={phase} className="state">
            <span className={`phase ${phase}`} /> {inWords(phase)}
          </span>
        ))}
        <span className="state">
          <Route className="critical-mark" /> Critical path
        </span>
        <span className="actions" role="status" aria-label="Cost">
          {complete ? <RunCost run={run} spans={spans} /> : `Read ${plural(spans.length, 'attempt')} so far`}
        </span>
      </div>
      {advice && (
        <div className="strip">
          <Callout tone="neutral">
            <Sentence>{advice}</Sentence>
          </Callout>
        </div>
      )}
      <Table
        label="Timeline"
        columns={columns}
        rows={lanes}
        keyOf={({ instance }) => instance}
        rowHeight={34}
        empty={<Empty title="No task has started" />}
      />
    </>
  );
}
