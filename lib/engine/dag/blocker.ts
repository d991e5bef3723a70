import { assetsIn, describeAssets, followedIn, unmet } from '../../spec/assets';
import { iso } from '../../spec/time';
import { isFresh } from '../data/updates';
import type { Context } from '../decision';
import { listed } from '../sentence';
import type { Blocker } from '../why/blocker';
import { assetsReady, isFull } from './assets';
import type { DagRecord, Pause } from './record';

export function pauseBlocker(dagId: string, { by, at, reason, until }: Pause): Blocker {
  const why = reason === undefined ? '' : ` (${reason.replace(/\.$/, '')})`;
  const clears = until === undefined ? 'resume it' : `it resumes at ${iso(until)}, or when someone resumes it`;
  return {
    blocker: 'pause',
    see: { dagId },
    message: `DAG "${dagId}" was paused by ${by} at ${iso(at)}${why}; ${clears}.`,
  };
}

/** Why a DAG is starting no run. */
export function dagBlocker(dag: DagRecord, { now, settings }: Pick<Context, 'now' | 'settings'>): Blocker {
  const unscheduled = (message: string): Blocker => ({ blocker: 'no_schedule', message });
  if (dag.retired) return unscheduled(`It was removed from stack "${dag.stack}"; deploy it again to run it.`);
  if (dag.pause) return pauseBlocker(dag.id, dag.pause);
  if ((dag.schedule || dag.assets) && !settings.schedules)
    return unscheduled('Schedules are off here; start leeward dev with --schedules, or trigger it.');
  const lacking =
    dag.assets && !assetsReady(dag) && unmet(dag.assets, (leaf) => typeof leaf === 'string' && isFresh(dag, leaf));
  if (dag.nextRunAt !== undefined && dag.nextRunAt > now) {
    const when = dag.schedule?.startsOn ? 'or sooner if' : 'once';
    const also = lacking ? `, ${when} there is an update to ${describeAssets(lacking)}` : '';
    return {
      blocker: 'time',
      message: `Its next run is due at ${iso(dag.nextRunAt)}${also}; trigger it to run one sooner.`,
    };
  }
  const followed = followedIn(dag.assets);
  if (lacking && followed.length > 0) {
    const message = `It starts a run for each partition of ${listed(followed)}; an update with no date is not one.`;
    return { blocker: 'asset', see: { asset: followed[0] }, message };
  }
  if (lacking) {
    return {
      blocker: 'asset',
      see: { asset: assetsIn(lacking)[0] },
      message: `It waits for an update to ${describeAssets(lacking)}; it starts when a task that writes that succeeds.`,
    };
  }
  if (isFull(dag)) {
    const runs = listed((dag.open ?? []).map((runId) => `"${runId}"`));
    return {
      blocker: 'run_limit',
      see: { dagId: dag.id, runId: dag.open?.[0] },
      message: `It is at its limit of active runs, held by ${runs}; the next starts when one ends or maxActiveRuns is raised.`,
    };
  }
  if (dag.nextRunAt !== undefined)
    return {
      blocker: 'nothing',
      message: `Its run for ${iso(dag.nextRunAt)} is due, and starts at the scheduler's next tick.`,
    };
  if (dag.schedule) return unscheduled('Its schedule has no further slot; extend endDate, or trigger it.');
  return unscheduled(
    dag.onEvent ? 'It starts when an event matches its pattern, or when triggered.' : 'It has no schedule; trigger it.',
  );
}
