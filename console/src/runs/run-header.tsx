import { useSearch } from '@tanstack/react-router';
import { Fragment, useState } from 'react';
import type { RunView } from '../../../lib/client';
import { RefreshButton } from '../actions/refresh-dialog';
import { RunRepairs } from '../actions/repair-dialogs';
import { isLive, useBlocker, useDag } from '../data/queries';
import { SLOW_MS } from '../data/query-client';
import { TriggerButton } from '../trigger/trigger-button';
import { Callout } from '../ui/feedback';
import { formatTime, inWords, plural } from '../ui/format';
import { Facts, PageHeader, Trail } from '../ui/layout';
import { TaskLink } from '../ui/links';
import { lookOf, State } from '../ui/state';
import { isGroup } from '../ui/tasks/task-kinds';
import { Why } from '../ui/tasks/why';
import { Duration, Time } from '../ui/time';

export function RunHeader({ run }: { run: RunView }) {
  const dag = useDag(run.dagId, 4 * SLOW_MS).data;
  const logicalDate = formatTime(Date.parse(run.logicalDate), run.timezone, { seconds: true });
  return (
    <PageHeader
      title={`${inWords(run.type)} run for ${logicalDate}`}
      within={run.dagId}
      trail={<Trail dagId={run.dagId} />}
      badge={
        <span role="status" aria-label="Run state">
          <State state={lookOf(run)} pill />
        </span>
      }
      actions={
        <>
          <RefreshButton offered={!!run.stale} />
          <RunRepairs run={run} />
          {dag && !isLive(run) && <TriggerButton dag={dag} again={run.params} />}
        </>
      }
    >
      <Facts
        of={{
          Started: run.startedAt && <Time at={run.startedAt} seconds />,
          Duration: run.startedAt && <Duration from={run.startedAt} to={run.ranUntil ?? run.endedAt} />,
          'Triggered by': run.triggeredBy,
          'Removed tasks': run.removed && <RemovedTasks ids={run.removed} />,
          'Run id': <code className="muted">{run.runId}</code>,
        }}
      />
      {run.error && <RunError run={run} />}
      {run.late && <Callout tone="warning">{run.late}</Callout>}
      {!!run.stale && (
        <Callout tone="warning">{plural(run.stale, 'task')} used a result that has since been redone.</Callout>
      )}
      {isLive(run) && <RunBlocker run={run} />}
    </PageHeader>
  );
}

const MOST_REMOVED_LINKED = 10;

function RemovedTasks({ ids }: { ids: readonly string[] }) {
  const [isWhole, setIsWhole] = useState(ids.length <= MOST_REMOVED_LINKED);
  return (
    <>
      {(isWhole ? ids : ids.slice(0, MOST_REMOVED_LINKED)).map((id, index) => (
        <Fragment key={id}>
          {index > 0 && ', '}
          <TaskLink task={id}>{id}</TaskLink>
        </Fragment>
      ))}{' '}
      {!isWhole && (
        <button type="button" className="link" onClick={() => setIsWhole(true)}>
          and {ids.length - MOST_REMOVED_LINKED} more
        </button>
      )}
    </>
  );
}

const MOST_FAILURES_LINKED = 5;

function RunError({ run }: { run: RunView }) {
  const { task: open } = useSearch({ from: '/dags/$dagId/runs/$runId' });
  const groups = new Set(run.tasks.filter((task) => isGroup(task) && !task.mapped).map(({ id }) => id));
  const failed = run.instances.filter(({ state, task }) => state === 'failed' && !groups.has(task)).map(({ id }) => id);
  // The open panel already shows this failure, in more detail.
  if (open !== undefined && open === run.failedInstance && failed.length === 1) return null;
  const linked = [...new Set([run.failedInstance ?? [], failed].flat())].filter((id) => id !== open);
  return (
    <Callout tone={run.cancelled ? 'neutral' : 'danger'}>
      {run.error}
      {linked.slice(0, MOST_FAILURES_LINKED).map((id) => (
        <TaskLink key={id} className="aside" task={id}>
          Open {id}
        </TaskLink>
      ))}
    </Callout>
  );
}

/** Explains what holds up a run. It shows nothing while containers run, because the graph then says more. */
function RunBlocker({ run }: { run: RunView }) {
  const { task: open } = useSearch({ from: '/dags/$dagId/runs/$runId' });
  const why = useBlocker(run).data;
  if (!why || (why.blocker === 'nothing' && !run.stopping) || why.blocker === 'ended') return null;
  return (open === undefined || open !== why.see?.instance) && <Why why={why} dagId={run.dagId} runId={run.runId} />;
}
