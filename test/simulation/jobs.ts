import { type AttemptId, attemptIdFrom } from '../../lib/engine/launch';
import { callJob } from '../../lib/function/job';
import { Signal } from '../../lib/function/results';
import { type BundleReply, type FunctionContext, SIGNALS } from '../../lib/spec/deploy/functions';
import { JOB_VARIABLES, type JobCall, type JobHandlers } from '../../lib/spec/deploy/jobs';
import { MINUTE, SECOND } from '../../lib/spec/time';
import type { Execution } from './fargate';
import type { LambdaOptions } from './lambda';

const FUNCTION_TIMEOUT = MINUTE;
/** A request whose caller has given up arrives within this long, and a new job is listed within it again. */
const LAG = 45 * SECOND;

export interface Job extends Execution {
  readonly token: string;
  readonly listedAt: number;
  readonly output: unknown;
  failure?: string;
  /** How many calls of each kind have reached its function since it began. */
  readonly calls: Record<JobCall, number>;
}

const raise = (name: string) => (reason?: string) => {
  throw new Signal(name, reason);
};
const CONTEXT = { skip: raise(SIGNALS.skip), notReady: raise(SIGNALS.notReady) } as FunctionContext;

/**
 * A service as awkward as the worst that jobs run on, and a job's file for it. It takes no token, lists a new job
 * late, has a small quota, and stops a job slowly, or only when asked again.
 */
export class JobService {
  readonly jobs: Job[] = [];
  readonly alive = new Set<Job>();
  /** When each request arrived. */
  readonly requests: number[] = [];
  /** How many jobs may run at once. */
  quota = Infinity;

  constructor(private readonly options: Pick<LambdaOptions, 'clock' | 'chance' | 'weather' | 'behave' | 'onLaunch'>) {}

  /** One call of the job's function. */
  async call(call: JobCall, input: object, variables: Record<string, string>, revision: string): Promise<BundleReply> {
    const { weather, clock } = this.options;
    const attempt = attemptIdFrom(variables) as AttemptId;
    const job = this.jobs[Number(variables[JOB_VARIABLES.id])];
    if (job) job.calls[call]++;
    this.requests.push(clock.now());
    try {
      if (this.happens(weather.throttle * 2)) CONTEXT.notReady('Rate exceeded');
      const file = this.file({ attempt, command: Object.values(input).map(String), revision });
      const returned = JSON.stringify(await callJob(file, call, input, CONTEXT, variables));
      if (this.happens(weather.loseReply * 2)) throw new Error('Injected: the reply was lost');
      return { result: { returned }, log: [] };
    } catch (error) {
      return { result: { threw: (error as Error).name, message: (error as Error).message }, log: [] };
    }
  }

  private file(execution: Execution): JobHandlers<unknown> {
    const { clock, chance, weather } = this.options;
    const jobOf = (id: string) => this.jobs[Number(id)] as Job;
    return {
      start: (_, { token }) => {
        if (this.alive.size >= this.quota) CONTEXT.notReady('Too many jobs');
        const stub = this.options.behave(execution);
        if (stub.skip) CONTEXT.skip();
        const begin = () => this.begin(execution, token, stub);
        if (!this.happens(weather.platform + weather.deny)) return { id: begin() };
        // The request timed out. It has arrived, or will, or never does.
        const fate = chance.below(3);
        if (fate === 0) begin();
        if (fate === 1) clock.after(chance.below(LAG), begin);
        throw new Error('The request timed out');
      },
      find: (_, { token }) => {
        const at = this.jobs.findIndex((job) => job.token === token && job.listedAt <= clock.now());
        return at < 0 ? undefined : { id: String(at) };
      },
      check: (id) => {
        const job = jobOf(id);
        if (this.alive.has(job)) return { state: 'running' };
        return job.failure ? { state: 'failed', reason: job.failure } : { state: 'succeeded', output: job.output };
      },
      cancel: (id) => {
        if (this.happens(weather.platform)) return;
        clock.after(chance.below(20 * SECOND), () => {
          if (this.alive.delete(jobOf(id))) jobOf(id).failure = 'Cancelled';
        });
      },
    };
  }

  private begin(execution: Execution, token: string, stub: ReturnType<LambdaOptions['behave']>): string {
    const { clock, chance, onLaunch } = this.options;
    const job: Job = {
      ...execution,
      token,
      listedAt: clock.now() + chance.pick([0, chance.below(LAG)]),
      output: stub.output,
      failure: stub.exitCode ? 'As planned' : undefined,
      calls: { start: 1, find: 0, check: 0, cancel: 0 },
    };
    this.alive.add(job);
    onLaunch(job);
    const takes = stub.takes?.toMilliseconds() ?? chance.below(chance.pick([SECOND, SECOND, 8 * SECOND]));
    clock.after(takes, () => this.alive.delete(job));
    return String(this.jobs.push(job) - 1);
  }

  private happens(likelihood: number): boolean {
    return likelihood > 0 && this.options.chance.fraction() < likelihood;
  }
}

export function jobBindingFor(revision: number) {
  const functionArn = `arn:aws:lambda:us-east-1:123456789012:function:job:${revision}`;
  return { image: functionArn, target: { functionArn, kind: 'bundled', timeoutMs: FUNCTION_TIMEOUT } };
}
