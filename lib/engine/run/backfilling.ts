import { Refusal } from '../../spec/errors';
import type { BackfillPlan, DateResult } from '../backfill';
import { isPartial } from '../date-runs';
import { andThen, type Context, type Decision } from '../decision';
import type { GetFact } from '../facts';
import type { RunId } from '../launch';
import { runParams } from '../params';
import { logicalDateOf } from '../run-id';
import { applyRepair, change, create, stop } from './change';
import { backfillRequest } from './dependencies';
import { graphOf } from './graph';
import { dateDone, hasEnded } from './lifecycle';
import type { RunMessage, RunRecord } from './record';
import { omittedIn } from './repairs/subset';
import { openRun } from './run-scope';

export type DateAction = 'create' | 'rerun' | 'complete' | 'exists' | 'in_progress' | 'expired';

/** What a backfill does with one slot. The preview asks the same question. */
export function actionFor(
  id: RunId,
  record: RunRecord | undefined,
  { dates }: Pick<BackfillPlan, 'dates'>,
  fact: GetFact,
): DateAction {
  if (!record) {
    const expired = (logicalDateOf(id.runId) ?? 0) < (fact('dag', id.dagId)?.expiredBefore ?? -Infinity);
    return expired && dates !== 'all' ? 'expired' : 'create';
  }
  if (record.expiring) return 'expired';
  if (!hasEnded(record)) return 'in_progress';
  if (dates === 'all' || (dates === 'failed' && record.state === 'failed')) return 'rerun';
  return isPartial(record) ? 'complete' : 'exists';
}

export function onBackfill(
  id: RunId,
  record: RunRecord | undefined,
  { backfillId, run }: RunMessage & { type: 'backfill' },
  context: Context,
): Decision<RunRecord> {
  const { fact } = context;
  const answer = (result: DateResult): Decision<RunRecord> => ({ record, effects: [dateDone(id, backfillId, result)] });
  const request = backfillRequest(backfillId);
  if (record?.backfillId === backfillId || record?.requests?.includes(request)) return { record };
  const backfill = fact('backfill', { dagId: id.dagId, backfillId });
  if (!backfill?.active.includes(id.runId)) return { record };
  if (backfill.state === 'cancelled') return answer('passed');

  const { plan } = backfill;
  const action = actionFor(id, record, plan, fact);
  const own = { backfillId, requests: [...(record?.requests ?? []).slice(-7), request] };
  const { byId, spec } = graphOf(fact('version', plan.version).spec);
  if (action === 'create') {
    const params = plan.params && runParams(spec, plan.params);
    return create(id, { ...run, ...params, noDeadlines: true }, context, own, plan.tasks);
  }
  const pass = (): Decision<RunRecord> => {
    // The next date waits to learn whether this one runs again.
    if (!record || record.expiring || !spec.tasks.some(({ dependsOnPast }) => dependsOnPast)) return answer('passed');
    return andThen(answer('passed'), () => change({ ...record, requests: own.requests }, context));
  };
  if (!record || (action !== 'rerun' && action !== 'complete')) return pass();

  const omitted = omittedIn(openRun(record, fact).states);
  const tasks =
    action === 'rerun'
      ? (plan.tasks ?? 'all')
      : omitted.filter((task) => byId.has(task) && (plan.tasks?.includes(task) ?? true));
  if (tasks.length === 0) return pass();
  try {
    const repair = { action: 'clear', tasks, downstream: false, version: plan.version } as const;
    return applyRepair({ ...record, ...own }, repair, context, plan.params);
  } catch (error) {
    // Its parameters no longer suit the DAG. The run stays as it was, and the date counts as failed.
    if (error instanceof Refusal) return answer('failed');
    throw error;
  }
}

export function onBackfillCancelled(record: RunRecord, backfillId: string, context: Context): Decision<RunRecord> {
  if (record.backfillId !== backfillId || record.stopping) return { record };
  return stop(record, { cause: 'cancelled', message: 'Its backfill was cancelled.', requested: true }, context);
}
