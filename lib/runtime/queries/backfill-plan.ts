import { type BackfillPlan, slotBeyond } from '../../engine/backfill';
import { instantOf } from '../../engine/intervals';
import { checkParams } from '../../engine/params';
import { withNeeds } from '../../engine/run/repairs/subset';
import type { Instant } from '../../spec/dag';
import { invalidField, Refusal } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { parseEnd } from '../../spec/schedule/dates';
import { slotDueBy } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { JsonObject } from '../../spec/values/json';
import type { Confirmable } from '../commands/command';
import type { Services } from '../core/commit';
import { findDeployed } from '../store/find';

export interface BackfillRequest extends Confirmable {
  /** Logical dates, both inclusive. Text is read in the DAG's time zone, and a `to` with no time includes its day. */
  readonly from: Instant | string;
  readonly to: Instant | string;
  /** `missing` by default. */
  readonly dates?: BackfillPlan['dates'];
  readonly tasks?: readonly string[];
  readonly params?: JsonObject;
  /** Runs at once. By default the DAG's `maxActiveRuns`, or 4 if that is less. */
  readonly concurrency?: number;
  readonly reverse?: boolean;
}

const DEFAULT_CONCURRENCY = 4;

/** Checks a request and fills in its defaults, for a backfill and for its preview alike. */
export async function planOf(
  services: Services,
  dagId: string,
  request: BackfillRequest,
  by: string,
): Promise<BackfillPlan> {
  const { version, spec } = await findDeployed(services, dagId);
  const { schedule, timezone } = spec;
  const {
    dates = 'missing',
    reverse = false,
    concurrency = Math.min(spec.maxActiveRuns, DEFAULT_CONCURRENCY),
  } = request;
  const refuse = (reason: string): Refusal => new Refusal('invalid', reason);
  if (!schedule)
    throw refuse(`DAG "${dagId}" has no schedule, so it has no dates to fill. Trigger it with a logical date instead.`);
  if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > LIMITS.backfillConcurrency) {
    throw invalidField('concurrency', `${concurrency} is not a whole number from 1 to ${LIMITS.backfillConcurrency}.`);
  }
  if (request.tasks?.length === 0) throw invalidField('tasks', 'Name at least one, or leave it out for all.');
  const tasks = request.tasks && withNeeds(spec, request.tasks);
  const orderly = spec.tasks.find(
    ({ id, group, dependsOnPast }) => dependsOnPast && (group !== undefined || (tasks?.includes(id) ?? true)),
  );
  if (reverse && orderly)
    throw invalidField('reverse', `"${orderly.id}" depends on the past, so its dates must run oldest first.`);

  const from = instantOf(request.from, timezone, 'from');
  const last = instantOf(request.to, timezone, 'to');
  const asked = typeof request.to === 'string' ? parseEnd(request.to, timezone) : last;
  if (asked < from)
    throw invalidField(
      'to',
      `${iso(asked)} is before from, ${iso(from)}. Swap them, and use reverse to run the newest first.`,
    );
  // A slot that is not due yet is the schedule's to run.
  const to = Math.min(asked, slotDueBy(schedule, timezone, services.ports.clock.now())?.logicalDate ?? -Infinity);
  const params = Object.keys(request.params ?? {}).length > 0 ? request.params : undefined;
  if (request.params) checkParams(spec, request.params);
  const plan = {
    version,
    from,
    to,
    dates,
    tasks,
    params,
    concurrency,
    reverse,
    by,
  };
  if (to < from || !(await services.factLoader.withFacts((fact) => slotBeyond(plan, undefined, fact)))) {
    throw refuse(
      `No slot of DAG "${dagId}" from ${iso(from)} to ${iso(asked)} has fallen due. Check the range against its schedule, startDate and endDate.`,
    );
  }
  return plan;
}
