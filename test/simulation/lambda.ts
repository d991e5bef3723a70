import type { Stub } from 'leeward/testing';
import { type AttemptId, attemptIdFrom } from '../../lib/engine/launch';
import { type JobCall, jobCallIn } from '../../lib/spec/deploy/jobs';
import { MINUTE, SECOND } from '../../lib/spec/time';
import type { FakeClock } from '../../lib/testing/fake-clock';
import type { Execution } from './fargate';
import { JobService } from './jobs';
import type { Chance } from './random-dag';
import type { Weather } from './weather';

const FUNCTION_TIMEOUT = MINUTE;
const MAX_EVENT_AGE = 5 * MINUTE;
const USUAL_CONCURRENCY = 1000;
const RETRY_DELAYS = [MINUTE, 2 * MINUTE];

export interface InvokeInput {
  readonly FunctionName: string;
  readonly InvocationType: string;
  readonly Payload: string;
  readonly ClientContext?: string;
}

export interface LambdaOptions {
  readonly clock: FakeClock;
  readonly chance: Chance;
  readonly weather: Weather;
  /** The account's quota of concurrent executions, which all of its functions share. */
  readonly lambdaConcurrency?: number;
  readonly behave: (execution: Execution) => Stub;
  readonly onLaunch: (execution: Execution) => void;
  /** Runs the invoker on an event, and says whether that failed. */
  readonly deliver: (event: never, done: (failed: boolean) => void) => void;
}

export function tooManyRequests(): Error {
  const refusal = { name: 'TooManyRequestsException', $metadata: { httpStatusCode: 429 } };
  return Object.assign(new Error('Injected: Rate Exceeded.'), refusal);
}

/** Lambda's Invoke as documented. An event may be dropped, repeated or retried, and a call outlives its caller. */
export class Lambda {
  readonly executions: Execution[] = [];
  readonly alive = new Set<Execution>();
  /** How many invocations the account's concurrency has turned away. */
  throttles = 0;
  mostInUse = 0;
  private inUse = 0;

  readonly jobService: JobService;

  constructor(private readonly options: LambdaOptions) {
    this.jobService = new JobService(options);
  }

  /** Takes one of the account's concurrent executions, if one is free. Whoever gets it must `release` it. */
  acquire(): boolean {
    const isFree = this.inUse < (this.options.lambdaConcurrency ?? USUAL_CONCURRENCY);
    if (isFree) this.mostInUse = Math.max(this.mostInUse, ++this.inUse);
    else this.throttles++;
    return isFree;
  }

  release(): void {
    this.inUse--;
  }

  /** Starts an asynchronous invocation. While it is throttled, it is tried at doubling intervals until `dropAt`. */
  whenFree(dropAt: number, start: () => void, drop = () => {}, waitMs = SECOND): void {
    const { clock } = this.options;
    if (clock.now() > dropAt) drop();
    else if (this.acquire()) start();
    else clock.after(waitMs, () => this.whenFree(dropAt, start, drop, 2 * waitMs));
  }

  invoke(input: InvokeInput): object | Promise<object> {
    if (input.InvocationType !== 'Event') return this.call(input);
    const { clock, chance } = this.options;
    const copies = this.happens(this.options.weather.drop / 10) ? 0 : this.happens(this.options.weather.repeat) ? 2 : 1;
    for (let n = 0; n < copies; n++) {
      const delay = chance.below(this.happens(this.options.weather.delay) ? 3 * MINUTE : 40);
      this.queue(input.Payload, clock.now(), delay, RETRY_DELAYS);
    }
    return { StatusCode: 202 };
  }

  private happens(likelihood: number): boolean {
    return this.options.chance.fraction() < likelihood;
  }

  private queue(payload: string, sentAt: number, delayMs: number, retries: readonly number[]): void {
    const { clock, deliver } = this.options;
    const start = () =>
      deliver(JSON.parse(payload) as never, (failed) => {
        this.release();
        if (failed && retries[0]) this.queue(payload, sentAt, retries[0], retries.slice(1));
      });
    clock.after(delayMs, () => this.whenFree(sentAt + MAX_EVENT_AGE, start));
  }

  private async callJob(call: JobCall, input: object, variables: Record<string, string>, revision: string) {
    const { clock, chance } = this.options;
    await new Promise<void>((resolve) => clock.after(chance.below(chance.pick([200, 200, 2 * SECOND])), resolve));
    const reply = await this.jobService.call(call, input, variables, revision);
    this.release();
    return { StatusCode: 200, Payload: Buffer.from(JSON.stringify(reply)) };
  }

  private call({ FunctionName, Payload, ClientContext = '' }: InvokeInput): Promise<object> {
    const { clock, chance, weather, behave, onLaunch } = this.options;
    if (this.happens(weather.platform * 2) || !this.acquire()) throw tooManyRequests();
    const { custom } = JSON.parse(Buffer.from(ClientContext, 'base64').toString());
    const revision = FunctionName.split(':').at(-1) ?? '';
    const jobCall = jobCallIn(custom);
    if (jobCall) return this.callJob(jobCall, JSON.parse(Payload), custom, revision);
    const execution: Execution = {
      attempt: attemptIdFrom(custom) as AttemptId,
      command: JSON.parse(Payload).map(String),
      revision,
    };
    this.executions.push(execution);
    this.alive.add(execution);
    onLaunch(execution);
    const { exitCode, skip, output = null } = behave(execution);
    const error = (exitCode || skip) && { errorType: skip ? 'LeewardSkip' : 'Error', errorMessage: 'As planned' };
    return new Promise((resolve) =>
      clock.after(chance.below(chance.pick([50, SECOND, FUNCTION_TIMEOUT])), () => {
        this.alive.delete(execution);
        this.release();
        resolve({
          StatusCode: 200,
          ...(error && { FunctionError: 'Unhandled' }),
          Payload: Buffer.from(JSON.stringify(error || output)),
          LogResult: Buffer.from('START RequestId: 1\nEND RequestId: 1\n').toString('base64'),
        });
      }),
    );
  }
}

export function functionBindingFor(revision: number) {
  const functionArn = `arn:aws:lambda:us-east-1:123456789012:function:step:${revision}`;
  return { image: functionArn, target: { functionArn, kind: 'own', timeoutMs: FUNCTION_TIMEOUT } };
}
