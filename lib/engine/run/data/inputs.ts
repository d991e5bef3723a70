import { LIMITS } from '../../../spec/limits';
import { runsOver } from '../../data/coverage';
import { gapsIn, type Interval, overlaps } from '../../data/interval';
import { type News, type Subscription, subscribe, unsubscribe, updatesTo } from '../../data/subscriptions';
import { type UsedUpdate, usedUpdate } from '../../data/updates';
import type { Effect } from '../../decision';
import type { GetFact } from '../../facts';
import type { RunId } from '../../launch';
import { graphOf, type Node, reach } from '../graph';
import type { RunRecord } from '../record';
import type { OpenRun } from '../run-scope';
import type { Instance } from '../states/instance';
import { InstanceStates } from '../states/instance-states';
import { staleIn, usersOf, withMarks } from './stale';

/** Something outside a run that the run has used: partitions of an asset, or runs of another DAG. */
export interface Input extends Pick<Subscription, 'source' | 'interval'> {
  /** The instance that waited for it. Partitions are waited for by the run as a whole. */
  readonly instance?: string;
  /** Of a DAG: only this task, or only this run, which the instance started. */
  readonly task?: string;
  readonly runId?: string;
  /** Differs once any part of it has been redone. Absent while it is not in use. */
  readonly version?: number;
  /** The wait went ahead although some of it had failed. */
  readonly partial?: true;
  /** Some part of it is stale itself. */
  readonly stale?: true;
}

interface Reading {
  readonly seen: Pick<Input, 'version' | 'stale'>;
  /** All of it is there. */
  readonly isWhole: boolean;
  /** The tasks, or whole runs, behind its stale parts. */
  readonly staleParts: readonly { readonly run: RunId; readonly task?: string }[];
}

export function subscriptionOf({ id }: Pick<RunRecord, 'id'>, { source, interval }: News): Subscription {
  return { source, interval, who: { kind: 'run', id } };
}

export function readInput(input: Input, fact: GetFact): Reading {
  const { source, interval, task } = input;
  const reading = (counts: readonly number[], isWhole: boolean, staleParts: Reading['staleParts']): Reading => ({
    seen: { version: counts.reduce((sum, count) => sum + count, 0), stale: staleParts.length > 0 || undefined },
    isWhole,
    staleParts,
  });
  if ('dagId' in source) {
    const done = runsIn(source.dagId, input, fact).flatMap(({ run, ...covers }) => {
      const result = resultOf(run, task, fact);
      return result ? { ...covers, ...result, run: run.id } : [];
    });
    const stale = done.filter(({ isStale }) => isStale).map(({ run }) => ({ run, task }));
    return reading(
      done.map(({ tries }) => 1 + tries),
      gapsIn(interval, done).length === 0,
      stale,
    );
  }
  const partitions = 'asset' in source ? fact('partitions', { asset: source.asset, ...interval }) : [];
  return reading(
    partitions.map(({ writes }) => writes),
    gapsIn(
      interval,
      partitions.map(({ id }) => id),
    ).length === 0,
    partitions.flatMap(({ stale, update: { by } }) => (stale && typeof by !== 'string' ? by : [])),
  );
}

export function runsIn(dagId: string, { interval, runId }: Input, fact: GetFact): (Interval & { run: RunRecord })[] {
  if (interval.start < interval.end) return runsOver(dagId, interval, fact);
  const dated = fact('runsAt', { dagId, logicalDate: interval.start });
  return dated.filter(({ id }) => id.runId === (runId ?? id.runId)).map((run) => ({ ...interval, run }));
}

/** If a run, or a task of it, has a result: how many tries lie behind that, which rises whenever it is redone. */
export function resultOf(
  record: RunRecord,
  task: string | undefined,
  fact: GetFact,
): { tries: number; isStale: boolean } | undefined {
  if (task === undefined) {
    const tries = record.states.palette.reduce((sum, [status, count]) => sum + status.tries * count, 0);
    return record.state === 'success' ? { tries, isStale: record.stale !== undefined } : undefined;
  }
  const states = new InstanceStates(graphOf(fact('version', record.version).spec), record.states);
  const node = states.graph.byId.get(task);
  const { state, by } = node?.depth === 0 ? states.get({ node, indices: [] }) : { state: 'none', by: undefined };
  if (!node || (state !== 'success' && state !== 'skipped') || by === 'omitted' || by === 'stop') return undefined;
  return {
    tries: instancesBehind(node, states).reduce((sum, instance) => sum + states.get(instance).tries, 0),
    isStale: record.stale !== undefined && staleIn({ record, states }).has(task),
  };
}

/** Those whose tries make a task's result. A join or a branch has no tries of its own, and a group's are its members'. */
export function instancesBehind(node: Node, states: InstanceStates): Instance[] {
  const hasNone = states.get({ node, indices: [] }).tries === 0 && node.members.length === 0;
  const behind = [node, ...(hasNone ? reach([node], 'upstream') : [])];
  return [...states.walk(behind.map((each) => ({ node: each, indices: [] })))];
}

/** Once another DAG has begun to delete those runs, their absence would look like a change. */
export function isFollowed({ source, interval, version }: Input, fact: GetFact): boolean {
  if (version === undefined) return false;
  return !('dagId' in source) || (fact('dag', source.dagId)?.expiredBefore ?? -Infinity) <= interval.start;
}

export function isAbout({ source, interval }: News, news: News): boolean {
  return JSON.stringify(source) === JSON.stringify(news.source) && overlaps(interval, news.interval);
}

/** Looks again at a run's inputs, or at those that some news is about, and marks the tasks that used an earlier version. */
export function reviewInputs(run: OpenRun, news?: News): RunRecord {
  const { record, fact } = run;
  if (!record.inputs) return record;
  const inputs = record.inputs.map((input) =>
    (!news || isAbout(input, news)) && isFollowed(input, fact) ? { ...input, ...readInput(input, fact).seen } : input,
  );
  const changed = inputs.filter(({ version }, at) => version !== record.inputs?.[at]?.version);
  return withMarks(
    { ...record, inputs },
    run.states,
    changed.flatMap((input) => usersOf(input, run.states)),
  );
}

/** Follows what a task that waited for another DAG has found. Its attempt stored the subscription, so this is the second look. */
export function noteInput(run: OpenRun, input: Input): { record: RunRecord; effects: Effect[] } {
  const { record, fact } = run;
  const subscription = subscriptionOf(record, input);
  const others = record.inputs?.filter((other) => other.instance !== input.instance) ?? [];
  if (others.length >= LIMITS.inputsOfRun) {
    const isShared = others.some((other) => isAbout(other, input));
    return { record, effects: isShared ? [] : [unsubscribe(subscription)] };
  }
  const isKnown = 'dagId' in input.source && fact('dag', input.source.dagId)?.hasSubscribers;
  return {
    record: reviewInputs({ ...run, record: { ...record, inputs: [...others, input] } }, input),
    effects: isKnown ? [] : subscribe(subscription).effects,
  };
}

export function unsubscribeAll(record: RunRecord): Effect[] {
  const all = [...(record.inputs ?? []), ...(record.awaiting?.used?.length ? [updatesTo(record.id.dagId)] : [])];
  return all.map((one) => unsubscribe(subscriptionOf(record, one)));
}

/** The latest update of each partition that the run follows. */
export function partitionUpdates({ record, fact }: OpenRun): UsedUpdate[] {
  return (record.inputs ?? []).flatMap(({ source, interval, version }) =>
    'asset' in source && version !== undefined
      ? fact('partitions', { asset: source.asset, ...interval }).map(({ update }) => usedUpdate(source.asset, update))
      : [],
  );
}
