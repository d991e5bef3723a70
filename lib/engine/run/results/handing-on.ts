import type { PreviousRead } from '../../../spec/dag';
import { Refusal, unlessInvalid } from '../../../spec/errors';
import { hashOf } from '../../../spec/hash';
import { LIMITS } from '../../../spec/limits';
import { type Effect, send } from '../../decision';
import { type GetFact, RUNS_AFTER } from '../../facts';
import { logicalDateOf } from '../../run-id';
import { evaluate } from '../../values/evaluate';
import { resultOf } from '../data/inputs';
import { isSuccess, reachesFurther } from '../data/previous';
import { hasBegun, outsideMaps, staleIn, withMarks } from '../data/stale';
import type { RunRecord } from '../record';
import { type OpenRun, openRun, scopeOf } from '../run-scope';
import { type Instance, parseInstance } from '../states/instance';

// A run notes what each task took from an earlier date, and the task is stale once it would take something else. So to
// rerun an old date leaves a chain of watermarks alone, and makes a running total stale from that date on.
// As with a subscription, the earlier run tells later ones after it has stored its result, and each looks again as it
// stores its note. The order of the runs stands in for the rows.

export interface Taken extends PreviousRead {
  /** The run that it came from. Absent if there was none. */
  readonly from?: string;
  readonly digest: string;
  /** That run's result has changed, or must. So what this one hands on in its turn is stale too. */
  readonly outdated?: true;
}

type Step = { record: RunRecord; effects: Effect[] };

const readsOf = ({ version }: Pick<OpenRun, 'version'>): readonly PreviousRead[] =>
  version.spec.refersTo?.previousReads ?? [];

/** What later dates may have taken from a run that goes again. They can be on a version that reads more than its own. */
export function readsAfter({ id, version }: RunRecord, fact: GetFact): PreviousRead[] {
  const versions = new Set([version, fact('dag', id.dagId)?.version ?? version]);
  return [...versions].flatMap((hash) => readsOf({ version: fact('version', hash) }));
}

export const readerOf = ({ reader }: PreviousRead, { states }: Pick<OpenRun, 'states'>): Instance[] =>
  [parseInstance(states.graph, reader) ?? []].flat();

function previousOf({ record: { id, logicalDate }, fact }: OpenRun, { task }: PreviousRead): RunRecord | undefined {
  return fact('previousSuccess', { dagId: id.dagId, logicalDate, task });
}

/** A task that is told which run came before it may use any of that run's results. */
function digestOf(run: OpenRun, read: PreviousRead, reader: Instance): string {
  const { task, path } = read;
  const previous = previousOf(run, read);
  const value =
    task === undefined
      ? previous && [previous.id.runId, resultOf(previous, undefined, run.fact)?.tries]
      : unlessInvalid(() => [
          evaluate({ op: 'field', of: { op: 'previousOutput', task }, path }, scopeOf(run, reader)),
        ]);
  return hashOf(JSON.stringify(value ?? [])).slice(0, 8);
}

/** What an instance takes from earlier dates if it starts in this decision. */
export function takenBy(run: OpenRun, instance: Instance): Taken[] | undefined {
  const reads = readsOf(run).filter(({ reader }) => reader === instance.node.spec.id);
  if (reads.length === 0) return undefined;
  const reader = outsideMaps(instance.node).spec.id;
  return reads.map((read) => ({
    ...read,
    reader,
    from: previousOf(run, read)?.id.runId,
    digest: digestOf(run, read, instance),
  }));
}

/** The items of a map share a note, unless they took different things. */
export function noteTaken(run: OpenRun, taken: readonly Taken[]): Step {
  const { record } = run;
  const nameOf = ({ reader, task, path, digest }: Taken): string => JSON.stringify([reader, task, path, digest]);
  const notes = new Map([...taken, ...(record.taken ?? [])].map((one) => [nameOf(one), one]));
  if (notes.size === (record.taken?.length ?? 0) || notes.size > LIMITS.inputsOfRun) return { record, effects: [] };
  return reviewTaken({ ...run, record: { ...record, taken: [...notes.values()] } });
}

/** Whether the run that a note is from no longer has the result. One that is being redone may yet give the same. */
function isWithdrawn(run: OpenRun, note: Taken): boolean {
  if (note.from === undefined || previousOf(run, note)?.id.runId === note.from) return false;
  const source = sourceOf(run, note);
  const isPassed = source && (previousOf(run, note)?.logicalDate ?? -Infinity) >= source.logicalDate;
  return !isPassed && (source?.state !== 'success' || source.expiring === true);
}

function sourceOf({ record, fact }: OpenRun, { from }: Taken): RunRecord | undefined {
  return from === undefined ? undefined : fact('run', { dagId: record.id.dagId, runId: from });
}

/** The tasks that carried on from a run which retention has deleted. To run again, they would start from their default. */
export function strandedIn(run: OpenRun): string[] {
  const isLost = (note: Taken): boolean => {
    const date = logicalDateOf(note.from ?? '') ?? Infinity;
    if (date >= (run.fact('dag', run.record.id.dagId)?.expiredBefore ?? -Infinity)) return false;
    const source = sourceOf(run, note);
    return (!source || source.expiring === true) && (previousOf(run, note)?.logicalDate ?? -Infinity) < date;
  };
  return (run.record.taken ?? []).filter(isLost).map(({ reader }) => reader);
}

/** `run` has the states from after a repair, and the notes from before it. */
export function checkNotStranded(run: OpenRun): void {
  const { states } = run;
  const isRedone = (note: Taken): boolean =>
    [...states.walk(readerOf(note, run))].some((part) => !hasBegun(states.get(part)));
  const [task] = strandedIn({ ...run, record: { ...run.record, taken: run.record.taken?.filter(isRedone) } });
  if (task === undefined) return;
  const remedy = 'Repair a later date instead, or trigger this date if that is what you want.';
  throw new Refusal(
    'conflict',
    `Task "${task}" carried on from a run that historyRetention has deleted, so it would start again from its default. ${remedy}`,
  );
}

function handsOnOutdated(record: RunRecord | undefined, { task }: PreviousRead, fact: GetFact): boolean {
  const staleMarks = record?.taken?.flatMap(({ reader, outdated }) => (outdated ? reader : []));
  if (!record || !staleMarks?.length) return false;
  const stale = staleIn(openRun({ ...record, staleMarks, inputs: [] }, fact));
  return task === undefined ? stale.size > 0 : stale.has(task);
}

/**
 * Marks the tasks that would now take something else. A date that succeeds late marks only the one that had carried on
 * across it, which has often covered the gap, and so may hand on just what it did before.
 */
export function reviewTaken(run: OpenRun): Step {
  const { record, states, fact } = run;
  if (!record.taken) return { record, effects: [] };
  const marked: Instance[] = [];
  const taken = record.taken.map((note): Taken => {
    const [reader] = readerOf(note, run);
    if (!reader || note.outdated || isWithdrawn(run, note)) return note;
    const previous = previousOf(run, note);
    const hasChanged = digestOf(run, note, reader) !== note.digest;
    const outdated = (hasChanged && previous?.id.runId === note.from) || handsOnOutdated(previous, note, fact);
    if (hasChanged || outdated) marked.push(reader);
    return outdated ? { ...note, outdated } : note;
  });
  const isNews = taken.some((note, at) => note !== record.taken?.[at]);
  return { record: withMarks({ ...record, taken }, states, marked), effects: isNews ? handOn(run) : [] };
}

/** Whether a refresh must wait for an earlier date that is being redone, or pass because that is broken or outdated. */
export function takenHold(run: OpenRun): 'later' | 'passed' | undefined {
  const notes = run.record.taken ?? [];
  const broken = notes.flatMap((note) => (isWithdrawn(run, note) && sourceOf(run, note)) || []);
  if (broken.some(({ endedAt, awaiting }) => endedAt === undefined && !awaiting)) return 'later';
  const isUnfit = broken.length > 0 || notes.some((note) => handsOnOutdated(previousOf(run, note), note, run.fact));
  return isUnfit ? 'passed' : undefined;
}

export function handOn(run: OpenRun): Effect[] {
  const { record, fact } = run;
  const reads = record.reopenedAt === undefined ? readsOf(run) : readsAfter(record, fact);
  return reads.length > 0 ? [send('run', record.id, { type: 'handOn' })] : [];
}

/** The runs that take the results of these tasks from a run, or would: each later one, up to the next success of each. */
export function heirsOf(
  record: RunRecord,
  reads: readonly PreviousRead[],
  later: Iterable<RunRecord>,
  fact: GetFact,
): { heirs: RunRecord[]; more: boolean } {
  const heirs: RunRecord[] = [];
  let open = [...new Set(reads.map(({ task }) => task))];
  for (const next of later) {
    if (open.length === 0 && next.logicalDate !== heirs.at(-1)?.logicalDate) break;
    heirs.push(next);
    const { spec } = fact('version', next.version);
    open = open.filter((task) => !isSuccess(next, task, spec) || reachesFurther(record, next));
  }
  return { heirs, more: open.length > 0 };
}

/** Tells a page of later runs to look again. */
export function onHandOn(run: OpenRun, after = run.record.id.runId): Effect[] {
  const { record, version, fact } = run;
  const reads =
    record.reopenedAt === undefined
      ? readsOf(run).filter(({ task }) => isSuccess(record, task, version.spec))
      : readsAfter(record, fact);
  const later = reads.length > 0 ? fact('runsAfter', { ...record.id, runId: after }) : [];
  const { heirs, more } = heirsOf(record, reads, later, fact);
  const begun = heirs.filter(({ startedAt }) => startedAt !== undefined);
  const effects = begun.map(({ id }) => send('run', id, { type: 'previousChanged' }));
  const rest = send('run', record.id, { type: 'handOn', after: later.at(-1)?.id.runId });
  return more && later.length === RUNS_AFTER ? [...effects, rest] : effects;
}
