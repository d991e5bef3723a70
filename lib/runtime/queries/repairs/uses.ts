import { linksOf } from '../../../engine/data/coverage';
import { type Interval, intervalOf, overlaps } from '../../../engine/data/interval';
import { type Rewrite, userOf } from '../../../engine/data/rewrites';
import type { News } from '../../../engine/data/subscriptions';
import { standsForItsDates } from '../../../engine/date-runs';
import { type GetFact, gather } from '../../../engine/facts';
import type { RunId } from '../../../engine/launch';
import { type Input, isAbout, isFollowed } from '../../../engine/run/data/inputs';
import { readersOf, usersOf } from '../../../engine/run/data/stale';
import type { Node } from '../../../engine/run/graph';
import type { RunRecord } from '../../../engine/run/record';
import { heirsOf, readerOf, readsAfter } from '../../../engine/run/results/handing-on';
import { firstSuccessOf } from '../../../engine/run/results/rewritten';
import { childrenOf } from '../../../engine/run/results/triggered';
import { type OpenRun, openRun } from '../../../engine/run/run-scope';
import { type Instance, lineage } from '../../../engine/run/states/instance';
import { updatesIn } from '../../../spec/assets';
import type { Instant } from '../../../spec/dag';
import { DAY } from '../../../spec/time';
import { nameOf, type Reach } from './plan';

// Finds the runs that used some results of a run, by each of the ways in which staleness spreads.

export interface Use {
  readonly user: OpenRun;
  /** Those of its instances that used the results directly. */
  readonly instances: readonly Instance[];
  /** They are stale only if the results come out differently. */
  readonly ifChanged?: true;
  readonly rewrite?: Omit<Rewrite, 'at'>;
}

export interface Search {
  readonly reach: Reach;
  readonly now: Instant;
  readonly fact: GetFact;
}

const nodesOf = (instances: readonly Instance[]): Node[] => [
  ...new Set(instances.flatMap((instance) => [...lineage(instance)].map(({ node }) => node))),
];

/** The uses in other DAGs. `isReplaced` means that a new run would take this one's place. */
export function usesOf(run: RunRecord, instances: readonly Instance[], search: Search, isReplaced = false): Use[] {
  const { reach, fact } = search;
  const open = openRun(run, fact);
  const { dagId, runId } = run.id;
  const nodes = nodesOf(instances);
  const tasks = new Set(nodes.map(({ spec }) => spec.id));
  const interval = intervalOf(run, open.version.spec);
  const assets = new Set(standsForItsDates(run) ? nodes.flatMap(({ spec }) => spec.writes ?? []) : []);
  const dated = { start: run.logicalDate, end: run.logicalDate };
  const isOfThisRun = (input: Input): boolean =>
    overlaps(input.interval, input.interval.start < input.interval.end ? interval : dated) &&
    (input.runId === undefined || (input.runId === runId && !isReplaced)) &&
    (input.task === undefined || tasks.has(input.task));
  const both = { start: Math.min(interval.start, dated.start), end: Math.max(interval.end, dated.start + 1) };

  const throughTrigger = (id: RunId): Use[] => {
    const dag = fact('dag', id.dagId);
    if (!dag || !reach.sees(dag)) return [];
    // The trigger starts a new run by itself, which redoes all that the earlier one did.
    const child = fact('run', id);
    return child ? usesOf(child, [...openRun(child, fact).states.walk()], search, true) : [];
  };
  const ways = [
    ...[...assets].map((asset) => () => subscribersTo({ source: { asset }, interval }, () => true, fact)),
    () =>
      fact('dag', dagId)?.hasSubscribers ? subscribersTo({ source: { dagId }, interval: both }, isOfThisRun, fact) : [],
    () => gather(childrenOf(open, instances), throughTrigger).flat(),
    () => gather(isReplaced ? [] : nodes, (node) => plainUsesOf(open, node, search)).flat(),
  ];
  return gather(ways, (way) => way()).flat();
}

/** The hours of a day then ask the same question, which is answered once. */
function wholeDays({ start, end }: Interval): Interval {
  return { start: Math.floor(start / DAY) * DAY, end: Math.ceil(Math.max(end, start + 1) / DAY) * DAY };
}

function subscribersTo(news: News, matters: (input: Input) => boolean, fact: GetFact): Use[] {
  const { subscriptions, next } = fact('subscriptions', { ...news, interval: wholeDays(news.interval) });
  const uses = gather(subscriptions, ({ who, interval }): Use[] => {
    const record = who.kind === 'run' && overlaps(interval, news.interval) ? fact('run', who.id) : undefined;
    const inputs = record?.inputs?.filter((input) => isAbout(input, news) && matters(input) && isFollowed(input, fact));
    if (!record || record.expiring || !inputs?.length) return [];
    const user = openRun(record, fact);
    return [{ user, instances: inputs.flatMap((input) => usersOf(input, user.states)) }];
  }).flat();
  return next === undefined ? uses : [...uses, ...subscribersTo({ ...news, after: next }, matters, fact)];
}

/** The runs of the DAGs that name a writer's assets plainly. */
function plainUsesOf(run: OpenRun, writer: Node, { now, fact }: Search): Use[] {
  return gather(writer.spec.writes ?? [], (asset) => {
    const started = (linksOf(asset, fact) ?? []).filter(({ startsIt }) => startsIt);
    return gather(started, ({ dagId }): Use[] => {
      const dag = fact('dag', dagId);
      const firstAt = updatesIn(dag?.assets).includes(asset) ? firstSuccessOf(run, writer, 0) : undefined;
      if (!dag || firstAt === undefined) return [];
      const rewrite = { asset, by: run.record.id, firstAt };
      const record = userOf(dag, { ...rewrite, at: now }, fact);
      const user = record && openRun(record, fact);
      return user ? [{ user, instances: readersOf(asset, user.states), rewrite }] : [];
    }).flat();
  }).flat();
}

/** Finds the uses by later dates of the same DAG. It keeps each page of runs, so that a long chain reads each run once. */
export class LaterDates {
  private readonly next = new Map<string, RunRecord | undefined>();

  usesOf(run: RunRecord, instances: readonly Instance[], fact: GetFact): Use[] {
    const tasks = new Set(nodesOf(instances).map(({ spec }) => spec.id));
    const isRedone = ({ task }: { task?: string }): boolean => task === undefined || tasks.has(task);
    const reads = readsAfter(run, fact).filter(isRedone);
    if (reads.length === 0) return [];
    return heirsOf(run, reads, this.after(run, fact), fact).heirs.flatMap((heir): Use[] => {
      const user = openRun(heir, fact);
      const notes = heir.expiring || heir.logicalDate === run.logicalDate ? [] : (heir.taken ?? []).filter(isRedone);
      const instances = notes.flatMap((note) => readerOf(note, user));
      return instances.length > 0 ? [{ user, instances, ifChanged: true }] : [];
    });
  }

  private *after(start: RunRecord, fact: GetFact): Iterable<RunRecord> {
    for (let run: RunRecord | undefined = start; run; ) {
      if (!this.next.has(nameOf(run.id))) {
        const page = [run, ...fact('runsAfter', run.id)];
        for (const [at, one] of page.entries())
          if (at === 0 || page[at + 1]) this.next.set(nameOf(one.id), page[at + 1]);
      }
      run = this.next.get(nameOf(run.id));
      if (run) yield run;
    }
  }
}
