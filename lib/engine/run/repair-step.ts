import { Refusal } from '../../spec/errors';
import { MINUTE } from '../../spec/time';
import { type Context, type Decision, send } from '../decision';
import type { RunId } from '../launch';
import { isSameRun, type RepairMessage } from '../repair';
import { applyRepair } from './change';
import { isFollowed, readInput, resultOf, reviewInputs } from './data/inputs';
import { toRefresh } from './data/stale';
import type { RunMessage, RunRecord } from './record';
import { openRun } from './run-scope';

/** How long a result may take to reach its partition. */
const NEWS_DELAY = 30 * MINUTE;

/** Takes a run's turn in a repair of many runs. It answers when it has ended again, or at once if it passes. */
export function onRepairStep(
  id: RunId,
  record: RunRecord | undefined,
  { repairId, clear }: RunMessage & { type: 'repairStep' },
  context: Context,
): Decision<RunRecord> {
  const { fact } = context;
  const answer = (result: (RepairMessage & { type: 'stepDone' })['result']): Decision<RunRecord> => ({
    record,
    effects: [send('repair', repairId, { type: 'stepDone', run: id, result })],
  });
  const request = `repair ${repairId}`;
  if (record?.repairId === repairId || record?.requests?.includes(request)) return { record };
  if (!fact('repair', repairId)?.active.some(({ run }) => isSameRun(run, id))) return { record };
  const isStopping = record?.stopping !== undefined && record.endedAt === undefined;
  if (!record || record.expiring || record.repairId !== undefined || isStopping) return answer('passed');

  const run = openRun(record, fact);
  const hold = clear === 'stale' ? inputsHold(record, context) : undefined;
  if (hold) return answer(hold);
  const repair =
    clear === 'stale' ? { tasks: toRefresh({ ...run, record: reviewInputs(run) }), downstream: false } : clear;
  if (repair.tasks.length === 0) return answer('passed');
  try {
    const taken = { ...record, repairId, requests: [...(record.requests ?? []).slice(-7), request] };
    return applyRepair(taken, { ...repair, action: 'clear' }, context);
  } catch (error) {
    if (error instanceof Refusal) return answer('failed');
    throw error;
  }
}

/** A run is not refreshed from inputs that are still stale or broken, since it would only have to run again. */
function inputsHold({ inputs = [] }: RunRecord, { now, fact }: Context): 'passed' | 'later' | undefined {
  const readings = inputs
    .filter((input) => isFollowed(input, fact))
    .map((input) => ({ input, ...readInput(input, fact) }));
  if (readings.some(({ input, isWhole }) => 'dagId' in input.source && !isWhole && !input.partial)) return 'passed';
  const parts = readings.flatMap(({ staleParts }) => staleParts);
  const isOnItsWay = ({ run, task }: (typeof parts)[number]): boolean => {
    const writer = fact('run', run);
    return (
      writer !== undefined &&
      (writer.endedAt ?? now) > now - NEWS_DELAY &&
      resultOf(writer, task, fact)?.isStale === false
    );
  };
  if (parts.length === 0) return undefined;
  return parts.every(isOnItsWay) ? 'later' : 'passed';
}
