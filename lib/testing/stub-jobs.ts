import type { Instant } from '../spec/dag';
import { type FunctionResult, SIGNALS } from '../spec/deploy/functions';
import { type CheckReply, JOB_VARIABLES, jobCallIn } from '../spec/deploy/jobs';
import { SECOND } from '../spec/time';
import type { Launch, Stub } from './stub-runner';

interface Job {
  readonly launch: Launch;
  readonly stub: Stub;
  endsAt: Instant;
}

const returning = (value: unknown): FunctionResult => ({ returned: JSON.stringify(value) });

/** Stands in for the services that jobs run on. A job is one `Launch`, however many calls follow it. */
export class StubJobs {
  private readonly jobs = new Map<string, Job>();

  start(token: string, launch: Launch, stub: Stub): FunctionResult {
    const now = launch.startedAt.getTime();
    if (stub.skip) {
      launch.endedAt = launch.startedAt;
      return { threw: SIGNALS.skip, message: '' };
    }
    this.jobs.set(token, { launch, stub, endsAt: now + (stub.takes?.toMilliseconds() ?? SECOND) });
    const id = `job-${this.jobs.size}`;
    return returning({ id, link: `https://jobs.invalid/${id}` });
  }

  /** Answers any call after the start. */
  answer(variables: Readonly<Record<string, string>>, now: Instant): FunctionResult {
    const job = this.jobs.get(variables[JOB_VARIABLES.token] ?? '');
    if (job && jobCallIn(variables) === 'check') return returning(statusOf(job, now));
    if (job && job.endsAt > now) {
      job.launch.stopped = true;
      job.endsAt = Math.min(job.endsAt, now + SECOND);
    }
    return returning(null);
  }
}

function statusOf({ launch, stub, endsAt }: Job, now: Instant): CheckReply {
  if (now < endsAt) return { state: 'running' };
  launch.endedAt = new Date(endsAt);
  const reason = launch.stopped ? 'It was cancelled.' : stub.fails;
  return reason === undefined
    ? { state: 'succeeded', result: returning(stub.output ?? null) }
    : { state: 'failed', reason };
}
