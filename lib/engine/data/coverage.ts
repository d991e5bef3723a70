import { needsPartitions } from '../../spec/assets';
import type { DagSpec, Instant } from '../../spec/dag';
import { ticksOf } from '../../spec/schedule/ticks';
import { slotAfter, slotAtOrBefore } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { AssetLink } from '../asset';
import { standsForItsDates } from '../date-runs';
import type { GetFact } from '../facts';
import type { RunRecord } from '../run/record';
import { slotRunId } from '../run-id';
import type { Sentence } from '../sentence';
import { type Interval, intervalOf, overlaps } from './interval';

/** A task that makes some data, or with no task, a DAG's runs as a whole. */
export interface Producer {
  readonly dagId: string;
  readonly task?: string;
}

/** The DAGs that have to do with an asset. Undefined if there are too many to tell. */
export function linksOf(asset: string, fact: GetFact): AssetLink[] | undefined {
  const all: AssetLink[] = [];
  for (let page = 0; page < 20; page++) {
    const { links, more } = fact('links', { asset, after: all.at(-1)?.dagId });
    all.push(...links);
    if (!more) return all;
  }
  return undefined;
}

/** The tasks that write an asset. */
export function producersOf(asset: string, fact: GetFact): Producer[] | undefined {
  return linksOf(asset, fact)?.flatMap(({ dagId, writes }) => writes.map((task) => ({ dagId, task })));
}

/** The runs of a DAG that stand for some of an interval, each with the time that it stands for. */
export function runsOver(dagId: string, wanted: Interval, fact: GetFact): (Interval & { run: RunRecord })[] {
  const dag = fact('dag', dagId);
  if (!dag) return [];
  const first = dag.schedule
    ? ticksOf(dag.schedule, dag.timezone).atOrBefore(wanted.start)
    : fact('runBefore', { dagId, runId: slotRunId(wanted.start + 1) })?.logicalDate;
  return fact('runsBetween', { dagId, from: first ?? wanted.start, to: Math.max(wanted.start, wanted.end - 1) })
    .filter(standsForItsDates)
    .map((run) => ({ ...intervalOf(run, fact('version', run.version).spec), run }))
    .filter((one) => one.start < one.end && overlaps(one, wanted));
}

/** The time that a schedule's slots stand for, from the first to the last. */
function reachOf({ schedule, timezone }: Pick<DagSpec, 'timezone'> & Required<Pick<DagSpec, 'schedule'>>): Interval {
  const last = schedule.end === undefined ? undefined : slotAtOrBefore(schedule, timezone, schedule.end);
  const start = schedule.start === undefined ? -Infinity : slotAfter(schedule, timezone, -Infinity)?.logicalDate;
  return { start: start ?? Infinity, end: last ? intervalOf(last, { schedule, timezone }).end : Infinity };
}

/** Why these DAGs will never fill one of the gaps, even with a backfill. Undefined if they may. */
export function whyNever(gaps: readonly Interval[], dagIds: readonly string[], fact: GetFact): Sentence | undefined {
  const dags = [...new Set(dagIds)].flatMap((id) => fact('dag', id) ?? []);
  const [first] = dags;
  if (!first || dags.some((dag) => !dag.schedule && needsPartitions(dag))) return undefined;
  const said = (text: string): Sentence => [{ code: 'verbatim', text, dagIds: dags.map(({ id }) => id) }];
  const reaches = dags.flatMap(({ id, schedule, timezone }) =>
    schedule ? { id, ...reachOf({ schedule, timezone }) } : [],
  );
  if (reaches.length === 0) return said(`"${first.id}" has no schedule, so its runs stand for no stretch of time.`);
  const never = (time: Instant, bound: string): Sentence =>
    said(`Nothing can cover ${iso(time)}: the schedule of ${bound}.`);
  const [earliest] = reaches.toSorted((a, b) => a.start - b.start);
  const [latest] = reaches.toSorted((a, b) => b.end - a.end);
  for (const { start, end } of gaps) {
    if (earliest && start < earliest.start && earliest.start < Infinity)
      return never(start, `"${earliest.id}" starts at ${iso(earliest.start)}`);
    if (latest && end > latest.end)
      return never(Math.max(start, latest.end), `"${latest.id}" ends at ${iso(latest.end)}`);
  }
  return undefined;
}
