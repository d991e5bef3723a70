import type { JobState } from '../../../lib/engine/attempt/job/state';
import type { AttemptRecord } from '../../../lib/engine/attempt/record';
import { HOUR } from '../../../lib/spec/time';
import type { Job, JobService } from '../jobs';

/** A cancel's call can be lost, but not this often in a row. */
const MOST_CHECKS_UNCANCELLED = 6;

const nameOf = ({ dagId, runId, instance, tryNumber }: Record<string, unknown> | AttemptRecord['id']) =>
  `${dagId} ${runId} ${instance} try ${tryNumber}`;

/** Checks each write of an attempt against what the service knows of its job. */
export class JobReferee {
  private readonly checksAtStop = new Map<Job, number>();
  /** By attempt, the `check` or `find` in progress. */
  private readonly asking = new Map<string, JobState['call']>();
  /** By attempt, since when an injected fault has broken every `check` or `find`. */
  private readonly brokenSince = new Map<string, number>();

  constructor(private readonly check: (holds: boolean, promise: string) => void) {}

  onAttempt({ id, job: known, launch, stop, ending }: AttemptRecord, { jobs, alive }: JobService): void {
    const job = known && jobs.find(({ token }) => token === launch?.request.token);
    const name = nameOf(id);
    if (known && ending?.outcome === 'success')
      this.check(job !== undefined && !job.failure, `${name} succeeded, unlike its job`);
    if (!job) return;
    if (ending) {
      this.check(!alive.has(job), `${name} ended before its job`);
      this.check(known?.id === String(jobs.indexOf(job)), `${name} does not show its job's id`);
    }
    if (!stop) return;
    const before = this.checksAtStop.get(job) ?? job.calls.check;
    this.checksAtStop.set(job, before);
    this.check(
      job.calls.cancel > 0 || job.calls.check - before <= MOST_CHECKS_UNCANCELLED,
      `${name} was stopped, and its job was never cancelled`,
    );
  }

  /** A call is judged as its ending is stored, since a crash that comes later has not broken it. */
  followCalls({ id, job }: AttemptRecord, broken: ReadonlySet<string>): void {
    const name = nameOf(id);
    const last = this.asking.get(name);
    this.asking.set(name, job?.step === 'check' || job?.step === 'find' ? job.call : undefined);
    if (!last || last.token === job?.call?.token) return;
    if (last.lease && broken.has(last.lease.holder)) this.brokenSince.set(name, this.brokenSince.get(name) ?? last.at);
    else this.brokenSince.delete(name);
  }

  /** In the worst weather an hour has room for only a few calls, and each of them can be broken. */
  isTrueAlarm(message: string, fields: Record<string, unknown>, now: number): boolean {
    return message.startsWith('A job cannot be asked') && now - (this.brokenSince.get(nameOf(fields)) ?? now) > HOUR;
  }
}
