import { HOUR, MINUTE } from '../../../spec/time';
import { producersOf, runsOver } from '../../data/coverage';
import { type Interval, overlaps } from '../../data/interval';
import type { Context } from '../../decision';
import { gather } from '../../facts';
import { isSameRun } from '../../repair';
import { isFinal } from '../../states';
import { type Input, instancesBehind, runsIn } from '../data/inputs';
import type { RunRecord } from '../record';
import { latestAttemptId, openRun, progressOf } from '../run-scope';

/** How long a result may take to reach its partition. */
const NEWS_DELAY = 30 * MINUTE;
/** The same for a run that was repaired. To go ahead without its result would leave the next stage stale. */
const REPAIRED_NEWS_DELAY = 6 * HOUR;

/**
 * Whether a newer result for an input is being made, or has been made and has yet to reach its partition. The end of
 * a run and its updates are separate messages, so a repair can hear of the one before a partition hears of the other.
 */
export function isComing(input: Input, context: Context): boolean {
  const { source, interval, task } = input;
  if ('dagId' in source)
    return runsIn(source.dagId, input, context.fact).some(({ run }) => isAtWork(run, task, context));
  return 'asset' in source && isBeingWritten(source.asset, interval, context);
}

/** A run that waits for partitions of its own may never start. */
function isAtWork(run: RunRecord, task: string | undefined, { fact }: Context): boolean {
  if (run.endedAt !== undefined || run.awaiting) return false;
  const state = progressOf(run, task, fact);
  return state !== undefined && !isFinal(state);
}

function isBeingWritten(asset: string, interval: Interval, context: Context): boolean {
  const { now, fact } = context;
  const partitions = fact('partitions', { asset, ...interval });
  const writers = gather(producersOf(asset, fact) ?? [], ({ dagId, task = '' }) =>
    runsOver(dagId, interval, fact).map((one) => ({ ...one, task })),
  ).flat();
  const recent = writers.filter(
    ({ run }) => (run.endedAt ?? now) > now - (run.requests ? REPAIRED_NEWS_DELAY : NEWS_DELAY),
  );
  return gather(recent, ({ run, task, ...covers }) => {
    if (isAtWork(run, task, context)) return true;
    const open = openRun(run, fact);
    const node = open.states.graph.byId.get(task);
    if (!node?.spec.writes?.includes(asset) || progressOf(run, task, fact) !== 'success') return false;
    // It has done its share, and whether the rest is coming is for the other writers to say.
    if (run.unfinished?.some((one) => one.asset === asset)) return false;
    const written = partitions.filter(({ id }) => overlaps(id, covers));
    if (written.length === 0) return true;
    // A task that follows stale work has not run since that work did, and writes nothing until it does.
    if (run.stale?.writers?.includes(task)) return false;
    if (written.some(({ stale, update: { by } }) => stale && typeof by !== 'string' && isSameRun(by.run, run.id)))
      return true;
    const writtenAt = written.reduce((latest, { update }) => Math.max(latest, update.at), -Infinity);
    const tried = instancesBehind(node, open.states).filter((instance) => open.states.get(instance).tries > 0);
    const attempts = gather(tried, (instance) => fact('attempt', latestAttemptId(open, instance)));
    return attempts.some((attempt) => attempt !== undefined && attempt.createdAt > writtenAt);
  }).includes(true);
}
