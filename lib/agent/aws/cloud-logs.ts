import { setTimeout as sleep } from 'node:timers/promises';
import type { LogSink } from '../log/log-writer';
import { type AwsCalls, AwsError, persistently } from './aws-calls';

/** What one PutLogEvents takes. */
const BATCH = { events: 10_000, bytes: 1_048_576, bytesPerEvent: 26 };
/** Lines are gathered for this long, so that a talkative step makes few calls. */
const GATHER_MS = 250;
/** With this much unsent, steps are slowed down. */
const BEHIND_BYTES = 4 * BATCH.bytes;
/** With this much, lines are dropped and the log says so. An outage of CloudWatch must not stall the work. */
const MOST_BYTES = 32 * BATCH.bytes;
/** An account makes 50 streams a second, so 50 containers that each owe this many need a minute to catch up. */
const MOST_STREAMS = 60;
/** Longer than the longest pause between tries. */
const THROTTLED_MS = 10_000;
const PATIENCE_MS = 5 * 60_000;

interface LogEvent {
  readonly timestamp: number;
  readonly message: string;
}

const bytesOf = ({ message }: LogEvent) => Buffer.byteLength(message) + BATCH.bytesPerEvent;

/** Sends each step's log to a stream of its own, in the background, so that no step waits for the last one's. */
export class CloudLogs {
  private unsentBytes = 0;
  private throttledAt = 0;
  private readonly sending = new Set<Promise<void>>();

  constructor(
    private readonly aws: Pick<AwsCalls, 'json'>,
    private readonly logGroupName: string,
    /** Told of lines that could not be sent. */
    private readonly warn: (text: string) => void,
  ) {}

  /** The stream is made with its first line, since an account may make only 50 a second. */
  open(logStreamName: string): LogSink {
    const unsent: LogEvent[] = [];
    let [timestamp, exists, isSending] = [0, false, false];
    const closed = new AbortController();

    const send = async () => {
      while (unsent.length > 0) {
        if (this.unsentBytes < BATCH.bytes && unsent.length < BATCH.events)
          await sleep(GATHER_MS, undefined, closed).catch(() => {});
        const [logEvents, bytes] = takeBatch(unsent);
        try {
          if (!exists) await this.create(logStreamName);
          exists = true;
          await this.call('PutLogEvents', { logStreamName, logEvents });
        } catch (error) {
          this.warn(`${logEvents.length} lines of the log ${logStreamName} were lost. ${(error as Error).message}`);
        }
        this.unsentBytes -= bytes;
      }
      isSending = false;
    };

    return {
      write: (entries) => {
        if (this.unsentBytes > MOST_BYTES) throw new Error('CloudWatch Logs was too far behind');
        // A batch must be in order of time, and may hold no empty message.
        timestamp = Math.max(timestamp, Date.now());
        for (const entry of entries) {
          const event = { timestamp, message: entry || ' ' };
          unsent.push(event);
          this.unsentBytes += bytesOf(event);
        }
        if (isSending) return;
        isSending = true;
        const sending: Promise<void> = send().finally(() => this.sending.delete(sending));
        this.sending.add(sending);
      },
      backlog: () => (this.unsentBytes > BEHIND_BYTES && this.unsentBytes <= MOST_BYTES ? sleep(100) : undefined),
      close: () => closed.abort(),
    };
  }

  /** Holds a step back while steps end faster than CloudWatch takes their logs, which would be lost at the exit. */
  async room(): Promise<void> {
    while (this.sending.size >= MOST_STREAMS && Date.now() - this.throttledAt < THROTTLED_MS) await sleep(20);
  }

  /** Resolves once every line has been sent or given up. */
  async flush(): Promise<void> {
    while (this.sending.size > 0) await Promise.all(this.sending);
  }

  private async create(logStreamName: string): Promise<void> {
    await this.call('CreateLogStream', { logStreamName }).catch((error) => {
      if (!(error instanceof AwsError && error.code === 'ResourceAlreadyExistsException')) throw error;
    });
  }

  private call(operation: string, input: object): Promise<unknown> {
    const { aws, logGroupName } = this;
    return persistently(PATIENCE_MS, () =>
      aws.json('logs', `Logs_20140328.${operation}`, { logGroupName, ...input }).catch((error) => {
        if (error instanceof AwsError && error.code === 'ThrottlingException') this.throttledAt = Date.now();
        throw error;
      }),
    );
  }
}

function takeBatch(unsent: LogEvent[]): [events: LogEvent[], bytes: number] {
  let [count, bytes] = [0, 0];
  for (const event of unsent) {
    if (count === BATCH.events || bytes + bytesOf(event) > BATCH.bytes) break;
    count += 1;
    bytes += bytesOf(event);
  }
  return [unsent.splice(0, count), bytes];
}
