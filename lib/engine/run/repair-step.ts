import { Refusal } from '../../spec/errors';
import type { Rewrite } from '../data/rewrites';
import { andThen, type Context, type Decision, type Effect, send } from '../decision';
import { gather } from '../facts';
import type { RunId } from '../launch';
import { isSameRun, type RepairMessage, type RepairRecord } from '../repair';
import { applyRepair, change, create } from './change';
import { isFollowed, readInput, reviewInputs } from './data/inputs';
import { toRefresh } from './data/stale';
import type { RunMessage, RunRecord } from './record';
import { isComing } from './repairs/coming-inputs';
import { reviewTaken, takenHold } from './results/handing-on';
import { markRewritten } from './results/rewritten';
import { outdatePartitions } from './results/stale-summary';
import { mendersOf } from './results/triggered';
import { openRun } from './run-scope';

type Step = RunMessage & { type: 'repairStep' };
type Result = (RepairMessage & { type: 'stepDone' })['result'];

/** Takes a run's turn in a repair of many runs. It answers when it has ended again, or at once if it passes. */
export function onRepairStep(
  id: RunId,
  record: RunRecord | undefined,
  step: Step,
  context: Context,
): Decision<RunRecord> {
  const { repairId } = step;
  const request = `repair ${repairId}`;
  if (record?.repairId === repairId || record?.requests?.includes(request)) return { record };
  const repair = context.fact('repair', repairId);
  if (!repair?.active.some(({ run }) => isSameRun(run, id))) return { record };

  const own = { repairId, requests: [...(record?.requests ?? []).slice(-7), request] };
  let turn: Decision<RunRecord> | Result;
  try {
    turn = takeTurn(id, record, own, step, repair, context);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    turn = 'failed';
  }
  if (typeof turn !== 'string') return turn;
  const result = turn === 'later' && repair.state === 'cancelled' ? 'passed' : turn;
  return { record, effects: [answer(id, repairId, result)] };
}

function answer(run: RunId, repairId: string, result: Result): Effect {
  return send('repair', repairId, { type: 'stepDone', run, result });
}

function takeTurn(
  id: RunId,
  record: RunRecord | undefined,
  own: Pick<RunRecord, 'repairId' | 'requests'>,
  { clear, fill, rewrites = [] }: Step,
  repair: RepairRecord,
  context: Context,
): Decision<RunRecord> | Result {
  if (!record) return fill ? unlessUncovered(create(id, fill, context, own), context) : 'passed';
  const isStopping = record.stopping !== undefined && record.endedAt === undefined;
  if (record.expiring || record.repairId !== undefined || isStopping) return 'passed';
  const taken = { ...record, ...own };

  if (clear === 'stale') {
    const run = openRun(record, context.fact);
    const hold = inputsHold(record, context) ?? takenHold(run);
    if (hold) return hold;
    // The step can overtake the news of what earlier stages have redone.
    const marked = markRewritten({ ...run, record: reviewInputs(run) }, madeSince(rewrites, repair, context));
    const reviewed = reviewTaken({ ...run, record: marked });
    const tasks = toRefresh({ ...run, record: reviewed.record });
    if (tasks.length > 0) {
      const effects = [...reviewed.effects, ...outdatePartitions({ ...run, record: reviewed.record }, context.now)];
      return andThen<RunRecord>({ record: { ...reviewed.record, ...own }, effects }, (stale) =>
        applyRepair(stale, { action: 'clear', tasks, downstream: false }, context),
      );
    }
    const { ifChanged } = repair.active.find((step) => isSameRun(step.run, id)) ?? {};
    // It writes, so that a look from before those stages cannot stand.
    return { record: { ...record }, effects: [answer(id, repair.id, ifChanged ? 'unneeded' : 'passed')] };
  }
  // An earlier stage may have written what it was waiting for, and so started it.
  if (fill && record.endedAt === undefined) return unlessUncovered(change(taken, context), context);
  if (fill && (record.endedAt ?? 0) > repair.createdAt) return record.state === 'success' ? 'success' : 'failed';
  return unlessUncovered(applyRepair(taken, { ...clear, action: 'clear' }, context), context);
}

/** Those of the rewrites that were planned whose runs have indeed gone again. */
function madeSince(planned: NonNullable<Step['rewrites']>, repair: RepairRecord, { fact }: Context): Rewrite[] {
  return gather(planned, (rewrite) => {
    const { state, reopenedAt = -Infinity } = fact('run', rewrite.by) ?? {};
    return state === 'success' && reopenedAt >= repair.createdAt ? [{ ...rewrite, at: reopenedAt }] : [];
  }).flat();
}

/** A run whose partitions are missing, as when an earlier stage has failed, could hold the repair up for good. */
function unlessUncovered(decision: Decision<RunRecord>, context: Context): Decision<RunRecord> | Result {
  const { awaiting, inputs = [] } = decision.record ?? {};
  if (!awaiting) return decision;
  return inputs.some((input) => isComing(input, context)) ? 'later' : 'passed';
}

/** A run is not refreshed from inputs that are about to change, or still stale or broken, since it would only have to run again. */
function inputsHold(record: RunRecord, context: Context): 'passed' | 'later' | undefined {
  const followed = (record.inputs ?? []).filter((input) => isFollowed(input, context.fact));
  if (followed.some((input) => isComing(input, context))) return 'later';
  const isUnfit = followed.some((input) => {
    const { isWhole } = readInput(input, context.fact);
    return mendersOf(record, input, context.fact).length > 0 || ('dagId' in input.source && !isWhole && !input.partial);
  });
  return isUnfit ? 'passed' : undefined;
}
