import { Link, useNavigate, useSearch } from '@tanstack/react-router';
import { CornerLeftUp } from 'lucide-react';
import type { RunView } from '../../../lib/client';
import { InstanceRepairs } from '../actions/repair-dialogs';
import { useBlocker, useChildren } from '../data/queries';
import { Empty, Loaded } from '../ui/feedback';
import { Panel, WHEN_CHOSEN } from '../ui/layout';
import { TaskLink } from '../ui/links';
import { STATES, State, StateIcon, TASK_STATES, taskLook, totalOf } from '../ui/state';
import { placeOf } from '../ui/tasks/instance-id';
import { Why } from '../ui/tasks/why';
import { Attempts } from './attempts';
import { InstanceTable } from './instance-table';

export function InstancePanel({ run, instance }: { run: RunView; instance: string }) {
  const navigate = useNavigate({ from: '/dags/$dagId/runs/$runId' });
  const place = placeOf(instance, run.tasks);
  const isRemoved = run.removed?.includes(instance);
  const view = run.instances.find(({ id }) => id === instance);
  // The run lists no instance that is inside a map.
  const explained = useBlocker(run, instance).data?.state;
  const state = view?.state ?? explained;
  const badge = (
    <>
      {state && <State state={taskLook(state, view?.stale)} pill />}
      {place?.parent && (
        <TaskLink className="button quiet small up" task={place.parent}>
          <CornerLeftUp /> <span className="unseen">Up to</span>{' '}
          <span className="truncate truncate-start">
            <bdi>{place.parent}</bdi>
          </span>
        </TaskLink>
      )}
    </>
  );
  return (
    <Panel
      title={instance}
      badge={badge}
      actions={place && <InstanceRepairs run={run} instance={instance} failed={state === 'failed'} />}
      onClose={() => navigate({ search: ({ view }) => ({ view }) })}
    >
      {isRemoved && <Attempts run={run} instance={instance} />}
      {!place && !isRemoved && (
        <Empty title="This run has no such task">It may belong to another version of the DAG.</Empty>
      )}
      {place?.listing && <Children run={run} parent={place.listing} />}
      {place && !place.listing && (
        <Attempts run={run} instance={instance} task={place.task} view={view} state={state} />
      )}
    </Panel>
  );
}

function Children({ run, parent }: { run: RunView; parent: string }) {
  const { items: chosen } = useSearch({ from: '/dags/$dagId/runs/$runId' });
  const children = useChildren(run, parent, chosen);
  const counts = run.instances.find(({ id }) => id === parent)?.items ?? {};
  const states = TASK_STATES.filter((state) => counts[state] || state === chosen);
  const why = useBlocker(run, parent).data;
  // Once it has ended, its items say how. Without any, only the explanation can.
  const explains =
    why && (why.blocker !== 'ended' || (why.state !== 'success' && children.data?.every(({ tries }) => tries === 0)));
  const empty = chosen ? (
    <Empty title="No item is in that state" />
  ) : (
    why?.state === 'success' && <Empty title="No items">Its list was empty, or it was marked before it started.</Empty>
  );
  return (
    <>
      {explains && (
        <div className="strip">
          <Why why={why} dagId={run.dagId} runId={run.runId} />
        </div>
      )}
      {(states.length > 1 || chosen) && (
        <div className="strip">
          <nav className="segments" aria-label="Item state">
            {[undefined, ...states].map((items) => (
              <Link key={items ?? 'all'} to="." search={(others) => ({ ...others, items })} activeOptions={WHEN_CHOSEN}>
                {items && <StateIcon state={items} />}
                {items ? STATES[items].label : 'All'}{' '}
                {(items ? (counts[items] ?? 0) : totalOf(counts)).toLocaleString('en')}
              </Link>
            ))}
          </nav>
        </div>
      )}
      <Loaded query={children} what="the items">
        {(rows) => <InstanceTable label={`In ${parent}`} rows={rows} pages={children} empty={empty} />}
      </Loaded>
    </>
  );
}
