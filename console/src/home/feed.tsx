import type { UseQueryResult } from '@tanstack/react-query';
import { Link } from '@tanstack/react-router';
import { AlarmClock, ChevronRight, CircleCheck, CircleEllipsis, CircleX, UserCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Attention, FailureGroup, RunSummary } from '../../../lib/client';
import { usePolled } from '../data/queries';
import { LIST_MS } from '../data/query-client';
import { AllClear } from '../ui/all-clear';
import { Card, CardRow, FirstRows } from '../ui/card';
import { Callout, Loaded } from '../ui/feedback';
import { plural } from '../ui/format';
import { DagLink, RunLink } from '../ui/links';
import { lookOf, STATES, StateIcon } from '../ui/state';
import { Duration, Relative, Time } from '../ui/time';
import { useHealth } from './health';

const counted = (count: number, more: boolean) => `${count.toLocaleString('en')}${more ? '+' : ''}`;

/** The headline of an empty feed, which must not deny what the cards beside it show. */
function verdictOf(hasStale: boolean, isUnwell: boolean): string {
  if (hasStale) return isUnwell ? 'Stale results need you, and so does the platform' : 'Only stale results need you';
  return isUnwell ? 'No run needs you, but the platform does' : 'Nothing needs you';
}

interface FeedProps {
  attention: Attention;
  query: UseQueryResult;
  span: string;
  hasStale: boolean;
}

export function Feed({ attention, query, span, hasStale }: FeedProps) {
  const isUnwell = !!useHealth().data?.problems.length;
  const { failures, approvals, lateRuns, lateDags, stuckRuns } = attention;
  const lists = [failures, approvals, lateRuns, lateDags, stuckRuns];
  const failed = failures.items.reduce((sum, { count }) => sum + count, 0);
  const late = lateRuns.items.length + lateDags.items.length;
  const more = lists.some((list) => list.more);
  if (!more && lists.every(({ items }) => items.length === 0)) {
    return (
      <div className="card">
        <AllClear query={query}>
          <div className="placeholder all-clear tone-success">
            <CircleCheck className="state-icon" />
            <strong>{verdictOf(hasStale, isUnwell)}</strong>
            <p>
              No run has failed within {span}, and none is late, stuck or awaiting approval.{' '}
              <Link to="/dags">See the DAGs</Link>
            </p>
          </div>
        </AllClear>
      </div>
    );
  }
  return (
    <>
      {failed > 0 && (
        <Card
          title="Failed"
          icon={<CircleX className="state-icon tone-danger" />}
          count={counted(failed, failures.more)}
          aside={<Link to="/runs">All failed runs</Link>}
        >
          <FirstRows of={failures.items} limit={20}>
            {(group) => (
              <Cause
                key={`${group.runs[0]?.dagId}/${group.runs[0]?.runId}`}
                group={group}
                alone={failures.items.length === 1}
              />
            )}
          </FirstRows>
        </Card>
      )}
      {approvals.items.length > 0 && (
        <Card
          title="Awaiting approval"
          icon={<UserCheck className="state-icon tone-waiting" />}
          count={counted(approvals.items.length, approvals.more)}
        >
          {approvals.items.map((approval) => (
            <CardRow
              key={`${approval.dagId}/${approval.runId}/${approval.instance}`}
              detail={approval.prompt}
              end={<Relative at={approval.since} />}
            >
              <RunLink className="row-link truncate" run={approval} task={approval.instance}>
                {approval.dagId} · {approval.instance}
              </RunLink>
            </CardRow>
          ))}
        </Card>
      )}
      {late > 0 && (
        <Card
          title="Late"
          icon={<AlarmClock className="state-icon tone-warning" />}
          count={counted(late, lateRuns.more || lateDags.more)}
        >
          {lateDags.items.map(({ dagId, late }) => (
            <CardRow key={dagId} detail={late}>
              <DagLink className="row-link truncate" dagId={dagId} />
            </CardRow>
          ))}
          <Runs runs={lateRuns.items} detailOf={(run) => run.late} />
        </Card>
      )}
      {stuckRuns.items.length > 0 && (
        <Card
          title="Stuck"
          icon={<CircleEllipsis className="state-icon tone-warning" />}
          count={counted(stuckRuns.items.length, stuckRuns.more)}
        >
          <Runs runs={stuckRuns.items} detailOf={() => 'It is due, and has been queued for over 15 minutes.'} />
        </Card>
      )}
      {more && <Callout tone="neutral">There was more than one read covers, so these lists may be incomplete.</Callout>}
    </>
  );
}

/** A failure that is alone is a plain row. Several with one cause are folded under it. */
function Cause({ group, alone }: { group: FailureGroup; alone: boolean }) {
  const { cause, errorLine, count, unreadLogs, dagCount, runs } = group;
  const [latest] = runs;
  const printed = errorLine && <code className="clamp error-line">{errorLine}</code>;
  if (count === 1) return <Runs runs={runs} detailOf={(run) => run.error} more={printed} />;
  return (
    <details className="cause" open={alone || count <= 4}>
      <summary>
        <ChevronRight />
        <span className="two-lines">
          <strong>{cause}</strong>
          {printed || <span className="muted clamp unless-open">{latest?.error}</span>}
        </span>
        <span className="card-end">
          {plural(count, 'run')} {dagCount > 1 ? `in ${plural(dagCount, 'DAG')}` : `of ${latest?.dagId}`}
          {unreadLogs && `, ${plural(unreadLogs, 'log')} not read yet`}
        </span>
      </summary>
      <Runs runs={runs} detailOf={(run) => run.error} />
      {count > runs.length && <p className="card-row muted">and {plural(count - runs.length, 'earlier run')}</p>}
    </details>
  );
}

interface RunsProps {
  runs: readonly RunSummary[];
  detailOf(run: RunSummary): string | undefined;
  more?: ReactNode;
}

function Runs({ runs, detailOf, more }: RunsProps) {
  return runs.map((run) => (
    <CardRow
      key={`${run.dagId}/${run.runId}`}
      detail={detailOf(run)}
      more={more}
      end={<Relative at={run.endedAt ?? run.createdAt} />}
    >
      <RunName run={run} />
    </CardRow>
  ));
}

export function RunName({ run }: { run: RunSummary }) {
  return (
    <RunLink className="row-link truncate" run={run}>
      {run.dagId}{' '}
      <span className="soft">
        <Time at={run.logicalDate} zone={run.timezone} />
      </span>
    </RunLink>
  );
}

export function Activity() {
  const running = usePolled(['running'], LIST_MS, (client) => client.runs({ state: 'running', limit: 8 }));
  const all = (
    <Link to="/runs" search={{ state: 'running' }}>
      All running
    </Link>
  );
  return (
    <Card title="Running now" aside={all}>
      <Loaded query={running} what="the running runs">
        {({ items, next }) => (
          <>
            {items.map((run) => (
              <CardRow key={`${run.dagId}/${run.runId}`} end={<Duration from={run.startedAt} />}>
                <StateIcon state={lookOf(run)} />
                <RunName run={run} />
                {run.stopping && <span className="muted">{STATES[lookOf(run)].label}</span>}
              </CardRow>
            ))}
            {items.length === 0 && !next && <p className="card-row muted">Nothing is running.</p>}
          </>
        )}
      </Loaded>
    </Card>
  );
}
