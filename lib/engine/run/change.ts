import { hashOf } from '../../spec/hash';
import type { JsonObject } from '../../spec/values/json';
import { andThen, type Context, type Decision, type Row } from '../decision';
import type { RunId } from '../launch';
import { carryParams, checkParams } from '../params';
import { Advance } from './advance';
import { followPartitions, whyNeverCovered } from './data/awaiting';
import { reviewInputs } from './data/inputs';
import { afterRepair, finishedIn } from './data/stale';
import { firstDeadlineMs } from './deadlines';
import { graphOf } from './graph';
import { announce, proceed } from './lifecycle';
import type { NewRun, Repair, RunRecord, Stopping } from './record';
import { clear, mark, stopTasks, upgrade } from './repairs/repair';
import { omitOthers } from './repairs/subset';
import { checkNotStranded } from './results/handing-on';
import { type OpenRun, openRun, paramsOf } from './run-scope';
import { type Instance, instanceId, isItem } from './states/instance';
import { InstanceStates } from './states/instance-states';
import { checkKept, keptTeardowns } from './teardowns';

// The ways in which a run is made and changed, whichever message asks for them.

const INLINE_PARAMS_BYTES = 400;

export function change(
  record: RunRecord,
  context: Context,
  edit?: (run: OpenRun, advance: Advance) => void,
): Decision<RunRecord> {
  const run = openRun(record, context.fact);
  const advance = new Advance(run, context);
  edit?.(run, advance);
  return proceed(run, advance, context);
}

/** Keeps small parameters in the record, and large ones in a row. The context lets the rest of the decision read parameters that are not stored yet. */
function storeParams(
  run: RunId,
  value: JsonObject,
  context: Context,
): { params: RunRecord['params']; rows: Row[]; context: Context } {
  const text = JSON.stringify(value);
  if (text.length <= INLINE_PARAMS_BYTES) return { params: { value }, rows: [], context };
  const hash = hashOf(text);
  const fact: Context['fact'] = (name, about) =>
    name === 'params' && (about as { hash: string }).hash === hash ? (value as never) : context.fact(name, about);
  return { params: { hash }, rows: [{ kind: 'params', run, hash, value }], context: { ...context, fact } };
}

export function create(
  id: RunId,
  { refused, noDeadlines, ...run }: NewRun,
  outer: Context,
  extra: Partial<RunRecord> = {},
  only?: readonly string[],
): Decision<RunRecord> {
  const { spec } = outer.fact('version', run.version);
  const { params, rows, context } = storeParams(id, run.params ?? (refused ? {} : checkParams(spec, {})), outer);
  const states = new InstanceStates(graphOf(spec));
  if (only) omitOthers(states, only);
  const deadlineMs = noDeadlines ? undefined : firstDeadlineMs(spec);
  const record: RunRecord = {
    ...run,
    ...extra,
    id,
    params,
    states: states.pack(),
    state: 'queued',
    sequence: 0,
    timezone: spec.timezone,
    createdAt: context.now,
    deadlineAt: deadlineMs === undefined ? undefined : run.runAfter + deadlineMs,
  };
  return andThen({ record, rows, effects: announce(record) }, (created) =>
    refused
      ? stop(created, { cause: 'cancelled', message: refused }, context)
      : andThen<RunRecord>(followPartitions(openRun(created, context.fact)), (following) => begin(following, context)),
  );
}

/** Moves a run on, unless it waits for partitions that can never come. It then fails, so that this is seen. */
export function begin(stored: RunRecord, context: Context): Decision<RunRecord> {
  if ((stored.awaiting?.checkAt ?? Infinity) > context.now) return change(stored, context);
  const record = { ...stored, awaiting: { ...stored.awaiting, checkAt: undefined } };
  const never = record.state === 'queued' && !record.stopping && whyNeverCovered(openRun(record, context.fact));
  return never ? stop(record, { cause: 'cancelled', message: never }, context) : change(record, context);
}

/** Cancels a run, or times it out. Its teardowns still run, unless `force`. */
export function stop(record: RunRecord, stopping: Stopping, context: Context, force = false): Decision<RunRecord> {
  // A run that never began has nothing to tear down.
  const everything = force || record.startedAt === undefined;
  const first = record.stopping ?? stopping;
  const stopped: RunRecord = { ...record, stopping: force ? { ...first, forced: true } : first, timesOutAt: undefined };
  return change(stopped, context, ({ states }, advance) => stopTasks(states, advance, stopping.cause, everything));
}

export function applyRepair(
  stored: RunRecord,
  repair: Exclude<Repair, { action: 'cancel' }>,
  outer: Context,
  overrides?: JsonObject,
): Decision<RunRecord> {
  const opened = openRun(stored, outer.fact);
  // News that is still on its way must not mark the tasks that run again from now on.
  const reviewed = reviewInputs(opened);
  let { states } = opened;
  const finished = finishedIn(states);
  const kept = keptTeardowns(states, repair.tasks);
  const written = new Set(repair.action === 'mark' ? successfulWriters(states).map(instanceId) : []);
  const version = (repair.action === 'clear' && repair.version) || stored.version;
  let values: JsonObject | undefined;
  if (version !== stored.version || overrides) {
    const { spec } = outer.fact('version', version);
    values = carryParams(spec, { ...paramsOf(stored, outer.fact), ...overrides });
    if (version !== stored.version) states = upgrade(states, graphOf(spec));
  }
  const { params, rows, context } = values
    ? storeParams(stored.id, values, outer)
    : { params: stored.params, rows: [], context: outer };
  if (repair.action === 'clear') clear(states, repair);
  else mark(states, repair);
  checkKept(kept, states);
  checkNotStranded({ ...opened, states });
  return andThen(
    {
      record: {
        ...afterRepair({ record: reviewed, states }, finished),
        version,
        params,
        stopping: undefined,
        states: states.pack(),
      },
      rows,
    },
    (repaired) =>
      change(repaired, context, (run, advance) => {
        if (repaired.startedAt !== undefined) advance.consider(run.states.walk());
        if (repair.action !== 'mark') return;
        // Whatever a mark turns into a success updates its assets. What was one already has done so.
        advance.finish();
        advance.writers = successfulWriters(run.states).filter((writer) => !written.has(instanceId(writer)));
      }),
  );
}

function successfulWriters(states: InstanceStates): Instance[] {
  return states.find(({ state }) => state === 'success').filter((one) => one.node.spec.writes && !isItem(one));
}
