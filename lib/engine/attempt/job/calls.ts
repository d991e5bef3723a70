import type { Instant, JobTaskSpec } from '../../../spec/dag';
import { JOB_VARIABLES } from '../../../spec/deploy/jobs';
import { hashOf } from '../../../spec/hash';
import { iso, MINUTE } from '../../../spec/time';
import { type Context, type Decision, send } from '../../decision';
import type { Lease } from '../../launch';
import { placeInQueue } from '../../limits/claims';
import type { Turn } from '../../limits/launch-queue';
import { roughly } from '../../wake-time';
import { putBackIfHeld } from '../hold';
import { type Attempt, type AttemptRecord, type Draft, enter } from '../record';
import { withCurrentVariables } from '../request/variables';
import { bindingOf, workOf } from '../task';
import type { JobState } from './state';

// Each call of a job's function is a launch of the function runner, with a token of its own. So it runs outside the
// scheduler, and at most once, as a function task does.

export type OnJob = Attempt<'job'>;
type Call = NonNullable<JobState['call']>;

/** A call that has not begun by now may have been dropped. Repeating it is safe, since a token runs once. */
const REPLAY_AFTER = MINUTE;

export const jobTaskOf = (record: Draft, { fact }: Context): JobTaskSpec => workOf(record, fact) as JobTaskSpec;

export function beginJob(record: Draft<'launch'>, context: Context): Decision<AttemptRecord> {
  return askForTurn(enter('job', { ...record, job: { step: 'start' } }), context);
}

/** Every call to one service, from any run, takes its turn in one launch queue. */
export function askForTurn(record: OnJob, context: Context): Decision<AttemptRecord> {
  const { service, perSecond } = jobTaskOf(record, context).rate;
  // First come, first served. By the attempts' own order, the checks of old jobs could keep new ones from starting.
  const place = placeInQueue(record.stop ? 1 : 0, context.now, context.entropy.slice(0, 12));
  const waiter = { place, holder: { kind: 'attempt', id: record.id }, slots: 0, perSecond } as const;
  const queue = { scope: 'launches', name: `job-${hashOf(service).slice(0, 16)}` } as const;
  return {
    record: { ...record, job: { ...record.job, place }, lookAt: undefined },
    effects: [send('launchQueue', queue, { type: 'join', waiter, maxPerSecond: perSecond })],
  };
}

export function onJobTurn(record: OnJob, { place, at }: Turn, context: Context): Decision<AttemptRecord> {
  if (record.job.place !== place) return { record };
  const call = { token: hashOf(`${context.entropy}call`), at: context.now };
  const job = { ...record.job, place: undefined, call };
  if (job.step !== 'start') return makeCall({ ...record, job }, call, at, context);
  return (
    putBackIfHeld(record, context) ??
    withCurrentVariables(record, context, ({ launch }) => {
      // The token of the start is also the job's own, and names the log that the attempt shows.
      const request = { ...launch.request, token: call.token };
      return makeCall({ ...record, launch: { ...launch, request }, job, execution: undefined }, call, at, context);
    })
  );
}

export function makeCall(record: OnJob, { token }: Call, at: Instant, context: Context): Decision<AttemptRecord> {
  const { launch, job, execution, id, createdAt } = record;
  const environment = {
    ...launch.request.environment,
    [JOB_VARIABLES.call]: job.step,
    [JOB_VARIABLES.token]: launch.request.token,
    [JOB_VARIABLES.since]: iso(execution?.launchedAt ?? createdAt),
    ...(job.id !== undefined && { [JOB_VARIABLES.id]: job.id }),
  };
  const { target } = bindingOf(record, context.fact);
  return {
    record: { ...record, lookAt: roughly(context.now + REPLAY_AFTER) },
    effects: [{ do: 'launch', request: { ...launch.request, token, environment, attempt: id, target }, call: 1, at }],
  };
}

export function onJobLease(record: OnJob, token: string, lease: Lease, context: Context): Decision<AttemptRecord> {
  const { job } = record;
  if (job.call?.token !== token || job.call.lease) return { record };
  const leased = { ...record, job: { ...job, call: { token, at: context.now, lease } }, lookAt: roughly(lease.until) };
  return (job.step === 'start' && putBackIfHeld(record, context)) || { record: leased };
}
