import type { AttemptRecord } from '../../../lib/engine/attempt/record';
import type { Job, JobService } from '../jobs';

/** A cancel's call can be lost, but not this often in a row. */
const MOST_CHECKS_UNCANCELLED = 6;

/** Checks each write of an attempt against what the service knows of its job. */
export class JobReferee {
  private readonly checksAtStop = new Map<Job, number>();

  constructor(private readonly check: (holds: boolean, promise: string) => void) {}

  onAttempt({ id, job: known, launch, stop, ending }: AttemptRecord, { jobs, alive }: JobService): void {
    const job = known && jobs.find(({ token }) => token === launch?.request.token);
    const name = `${id.dagId} ${id.runId} ${id.instance} try ${id.tryNumber}`;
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
}
