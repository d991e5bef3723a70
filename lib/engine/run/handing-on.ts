import type { Instant, PreviousRead } from '../../spec/dag';
import { unlessInvalid } from '../../spec/errors';
import { hashOf } from '../../spec/hash';
import { type Effect, send } from '../decision';
import { evaluate } from '../values/evaluate';
import { isSuccess } from './data/previous';
import { outsideMaps, staleIn, withMarks } from './data/stale';
import type { RunMessage, RunRecord } from './record';
import { latestAttemptId, type OpenRun, scopeOf } from './run-scope';
import { type Instance, instanceId } from './states/instance';

// What later runs read through `previousOutput` makes them stale only if its value changes. So to rerun an old date
// leaves a chain of watermarks alone, and makes a running total stale from that date on.

type Step = { record: RunRecord; effects: Effect[] };

const readsOf = ({ version }: OpenRun): readonly PreviousRead[] => version.spec.refersTo?.previousReads ?? [];
const shortHash = (value: unknown): string => hashOf(JSON.stringify(value)).slice(0, 8);
const keyOf = ({ task, path }: PreviousRead): string => shortHash([task, path]);

/** Notes the values that an ended run hands on, and tells the next date of those that differ from the last time. */
export function handOn(run: OpenRun, now: Instant): Step {
  const { record, version, states } = run;
  const reads = readsOf(run).filter(({ task }) => isSuccess(record, task, version.spec));
  if (reads.length === 0) return { record, effects: [] };
  const handedOn = { ...record.handedOn };
  for (const read of reads) {
    const node = states.graph.byId.get(read.task);
    const part = { op: 'field', of: { op: 'output', task: read.task }, path: read.path } as const;
    handedOn[keyOf(read)] = shortHash([
      node && unlessInvalid(() => evaluate(part, scopeOf(run, { node, indices: [] }))),
    ]);
  }
  const changed = reads.map(keyOf).filter((key) => (record.handedOn?.[key] ?? handedOn[key]) !== handedOn[key]);
  return { record: { ...record, handedOn }, effects: tellNext(run, changed, now) };
}

/** Marks the tasks that read an earlier value. The news goes on as far as runs that have no sound value of their own. */
export function onPreviousChanged(run: OpenRun, { keys, at }: RunMessage & { type: 'previousChanged' }): Step {
  const { record: before, version, states, fact } = run;
  const beganBefore = (reader: Instance): boolean => {
    const [first] = [...states.walk([reader])].filter((instance) => states.get(instance).tries > 0);
    return !first || (fact('attempt', latestAttemptId(run, first))?.createdAt ?? at) < at;
  };
  const readers = readsOf(run)
    .filter((read) => keys.includes(keyOf(read)))
    .flatMap(({ reader }) => states.graph.byId.get(reader) ?? [])
    .map((node) => ({ node: outsideMaps(node), indices: [] }))
    .filter((reader) => !before.staleMarks?.includes(instanceId(reader)) && beganBefore(reader));
  const record = withMarks(before, states, readers);
  const stale = staleIn({ record: withMarks({ ...before, staleMarks: [], inputs: [] }, states, readers), states });
  const goesOn = (read: PreviousRead): boolean =>
    stale.has(read.task) || (keys.includes(keyOf(read)) && !isSuccess(record, read.task, version.spec));
  return { record, effects: tellNext(run, readsOf(run).filter(goesOn).map(keyOf), at) };
}

function tellNext({ record, fact }: OpenRun, keys: readonly string[], at: Instant): Effect[] {
  const later = keys.length > 0 ? fact('runsAfter', record.id) : [];
  return later
    .filter(({ logicalDate }) => logicalDate === later[0]?.logicalDate)
    .map(({ id }) => send('run', id, { type: 'previousChanged', keys: [...new Set(keys)], at }));
}
