import { intervalOf, overlaps } from '../../../engine/data/interval';
import type { News } from '../../../engine/data/subscriptions';
import { standsForItsDates } from '../../../engine/date-runs';
import { type GetFact, gather } from '../../../engine/facts';
import type { RunId } from '../../../engine/launch';
import { type Input, isFollowed } from '../../../engine/run/data/inputs';
import { toRefresh, usersOf, withMarks } from '../../../engine/run/data/stale';
import type { RunRecord } from '../../../engine/run/record';
import { latestAttemptId, openRun } from '../../../engine/run/run-scope';
import { type Instance, lineage, parseInstance } from '../../../engine/run/states/instance';
import { LIMITS } from '../../../spec/limits';
import { isObject } from '../../../spec/values/json';
import type { Services } from '../../core/commit';
import { type Candidate, nameOf, type Reach, tooManyRuns } from './plan';

/** A run of which some instances would run again. */
export interface Redone extends Candidate {
  readonly run: RunRecord;
  readonly instances: readonly Instance[];
}

interface Use {
  readonly user: RunRecord;
  readonly inputs: readonly Input[];
}

const AT_ONCE = 25;

/**
 * Adds the runs that used these results, through partitions, waits and triggers, and the runs that used theirs. Each
 * clears what is stale when its turn comes. `blocked` counts those that the caller sees and may not clear.
 */
export async function followDownstream({ factLoader }: Services, first: readonly Redone[], reach: Reach) {
  const chosen = new Set(first.map(({ run }) => nameOf(run.id)));
  const found = new Map(first.map((one) => [nameOf(one.run.id), one]));
  const follows = new Map<string, Map<string, RunId>>();
  const blocked = new Set<string>();
  const loaded = new Map<string, unknown>();

  // A run is looked at again whenever more of it turns out to be redone.
  for (const waiting = new Set(chosen); waiting.size > 0; ) {
    const some = [...waiting].slice(0, AT_ONCE).flatMap((name) => (waiting.delete(name) && found.get(name)) || []);
    const uses = await factLoader.withFacts(
      (fact) =>
        gather(some, ({ run, instances }) =>
          gather(usesOf(run, instances, reach, fact), ({ user, inputs }) => ({
            from: run.id,
            inputs,
            user: openRun(user, fact),
            dag: fact('dag', user.id.dagId),
          })),
        ).flat(),
      loaded,
    );
    for (const { from, inputs, user, dag } of uses) {
      const name = nameOf(user.record.id);
      if (!dag || dag.retired || !reach.sees(dag) || name === nameOf(from)) continue;
      // To put one of the chosen runs after a run that follows them could make a circle.
      if (chosen.has(name) && !chosen.has(nameOf(from))) continue;
      follows.set(name, (follows.get(name) ?? new Map()).set(nameOf(from), from));
      if (chosen.has(name)) continue;

      const { states, version } = user;
      const before = found.get(name);
      const run = withMarks(
        before?.run ?? user.record,
        states,
        inputs.flatMap((input) => usersOf(input, states)),
      );
      const tasks = toRefresh({ record: run, states });
      if (tasks.length === 0 || tasks.join() === before?.tasks.join()) continue;
      if (!reach.mayChange(dag)) {
        blocked.add(name);
        continue;
      }
      const instances = [...states.walk(tasks.flatMap((id) => parseInstance(states.graph, id) ?? []))];
      found.set(name, { run, spec: version.spec, clear: 'stale', tasks, instances, needs: [], follows: [] });
      waiting.add(name);
    }
    if (found.size > LIMITS.refreshRuns) throw tooManyRuns();
  }
  const candidates = [...found].map(([name, one]) => ({ ...one, follows: [...(follows.get(name)?.values() ?? [])] }));
  return { candidates, blocked: blocked.size };
}

/** The runs that used what these instances made. `isReplaced` means that a new run would take this one's place. */
function usesOf(
  run: RunRecord,
  instances: readonly Instance[],
  reach: Reach,
  fact: GetFact,
  isReplaced = false,
): Use[] {
  const open = openRun(run, fact);
  const { dagId, runId } = run.id;
  const specs = new Set(instances.flatMap((instance) => [...lineage(instance)].map(({ node }) => node.spec)));
  const tasks = new Set([...specs].map(({ id }) => id));
  const interval = intervalOf(run, open.version.spec);
  const assets = new Set(standsForItsDates(run) ? [...specs].flatMap(({ writes = [] }) => writes) : []);
  const dated = { start: run.logicalDate, end: run.logicalDate };
  const isOfThisRun = (input: Input): boolean =>
    overlaps(input.interval, input.interval.start < input.interval.end ? interval : dated) &&
    (input.runId === undefined || (input.runId === runId && !isReplaced)) &&
    (input.task === undefined || tasks.has(input.task));
  const both = { start: Math.min(interval.start, dated.start), end: Math.max(interval.end, dated.start + 1) };

  const throughTrigger = (instance: Instance): Use[] => {
    const { spec } = instance.node;
    if (spec.type !== 'trigger' || open.states.get(instance).tries === 0) return [];
    const { output } = fact('attempt', latestAttemptId(open, instance)) ?? {};
    const dag = fact('dag', spec.dag);
    if (!isObject(output) || typeof output.runId !== 'string' || !dag || !reach.sees(dag)) return [];
    // The trigger starts a new run by itself, which redoes all that the earlier one did.
    const child = fact('run', { dagId: spec.dag, runId: output.runId });
    return child ? usesOf(child, [...openRun(child, fact).states.walk()], reach, fact, true) : [];
  };
  const ways = [
    ...[...assets].map((asset) => () => subscribersTo({ source: { asset }, interval }, () => true, fact)),
    () =>
      fact('dag', dagId)?.hasSubscribers ? subscribersTo({ source: { dagId }, interval: both }, isOfThisRun, fact) : [],
    () => gather(instances, throughTrigger).flat(),
  ];
  return gather(ways, (way) => way()).flat();
}

function subscribersTo(news: News, matters: (input: Input) => boolean, fact: GetFact): Use[] {
  const { subscriptions, next } = fact('subscriptions', news);
  const isOfSource = ({ source, interval }: Input): boolean =>
    JSON.stringify(source) === JSON.stringify(news.source) && overlaps(interval, news.interval);
  const uses = gather(subscriptions, ({ who }): Use[] => {
    const user = who.kind === 'run' ? fact('run', who.id) : undefined;
    const inputs = user?.inputs?.filter((input) => isOfSource(input) && matters(input) && isFollowed(input, fact));
    return user && !user.expiring && inputs?.length ? [{ user, inputs }] : [];
  }).flat();
  return next === undefined ? uses : [...uses, ...subscribersTo({ ...news, after: next }, matters, fact)];
}
