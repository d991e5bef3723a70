import { LogDriver, type LogEvent, type LogMode } from './log-driver';
import { Rate } from './rate';
import { ServiceError } from './service-error';

const PAGE_BYTES = 1024 * 1024;
const TOKEN_LIFE_MS = 24 * 3_600_000;
/** The tokens in boto/boto3#3718 are about this far apart, and apache/airflow#31786 took tens of pages for a week. */
const SLICE_MS = 3 * 3_600_000;

/** What a token stands for: a time, and a place among the events that share it. */
interface Position {
  readonly timestamp: number;
  readonly order: number;
}

export interface LogsOptions {
  readonly now: () => number;
  /** How long a line takes to become readable. */
  readonly delayMs?: number;
  /** Whether the next page comes back empty although there is more to read. */
  readonly emptyPage?: () => boolean;
  readonly throttled?: () => boolean;
}

export interface GetLogEventsInput {
  readonly logGroupName: string;
  readonly logStreamName: string;
  readonly startFromHead?: boolean;
  readonly nextToken?: string;
  readonly startTime?: number;
  readonly endTime?: number;
  readonly limit?: number;
}

export interface StoredEvent extends LogEvent {
  readonly receivedAt?: number;
}

/** CloudWatch Logs as a Fargate task writes to it and as GetLogEvents reads it. */
export class LogsModel {
  /** GetLogEvents' rate in the Regions that allow the least. */
  readonly reads = new Rate(10, 10);
  readonly streams = new Map<string, StoredEvent[]>();
  private readonly drivers: LogDriver[] = [];
  private reachable = true;
  private issued = 0;

  constructor(private readonly options: LogsOptions) {}

  /** Whether tasks can reach the service. Reading is not affected. */
  get isReachable(): boolean {
    return this.reachable;
  }

  set isReachable(reachable: boolean) {
    this.reachable = reachable;
    for (const driver of this.drivers) driver.flush();
  }

  /** Creates a container's stream. A task definition that names no mode gets the one that loses lines. */
  open(group: string, stream: string, mode: LogMode = 'non-blocking'): LogDriver {
    const { now } = this.options;
    const stored: StoredEvent[] = [];
    this.streams.set(`${group}:${stream}`, stored);
    const put = (events: readonly LogEvent[]) => {
      for (const event of events) stored.push({ ...event, receivedAt: now() });
    };
    const driver = new LogDriver({ now, isReachable: () => this.reachable, put }, mode);
    this.drivers.push(driver);
    return driver;
  }

  createLogStream({ logGroupName, logStreamName }: GetLogEventsInput): object {
    if (this.streams.has(`${logGroupName}:${logStreamName}`))
      throw new ServiceError('ResourceAlreadyExistsException', 'The specified log stream already exists');
    this.streams.set(`${logGroupName}:${logStreamName}`, []);
    return {};
  }

  putLogEvents({ logGroupName, logStreamName, logEvents }: GetLogEventsInput & { logEvents: LogEvent[] }): object {
    const stored = this.streams.get(`${logGroupName}:${logStreamName}`);
    if (!stored) throw new ServiceError('ResourceNotFoundException', 'The specified log stream does not exist.');
    const isValid = ({ timestamp, message }: LogEvent, at: number) =>
      message !== '' && timestamp >= (logEvents[at - 1]?.timestamp ?? 0);
    if (logEvents.length === 0 || fill(logEvents, 10_000).length < logEvents.length || !logEvents.every(isValid))
      throw new ServiceError('InvalidParameterException', 'The batch is empty, too large or out of order.');
    stored.push(...logEvents);
    return {};
  }

  /** A stream's last time "typically updates in less than an hour", so here it takes the hour. */
  describeLogStreams(input: { logGroupName: string; logStreamNamePrefix: string; limit?: number }): object {
    const { logGroupName, logStreamNamePrefix, limit = 50 } = input;
    const keys = [...this.streams.keys()].filter((key) => key.startsWith(`${logGroupName}:${logStreamNamePrefix}`));
    const isCounted = ({ timestamp, receivedAt = timestamp }: StoredEvent) =>
      receivedAt <= this.options.now() - 3_600_000;
    const logStreams = keys
      .sort()
      .slice(0, limit)
      .map((key) => ({
        logStreamName: key.slice(logGroupName.length + 1),
        lastEventTimestamp: this.streams.get(key)?.findLast(isCounted)?.timestamp,
      }));
    return { logStreams };
  }

  /** A page is a slice of time, so where a stream is quiet it is empty. Backward, slices are counted from now. */
  getLogEvents(input: GetLogEventsInput): object {
    const { nextToken, startFromHead = false, limit = 10_000, startTime = 0, endTime = Infinity } = input;
    const now = this.options.now();
    if (this.options.throttled?.()) throw new ServiceError('ThrottlingException', 'Rate exceeded');
    this.reads.spend(now);
    if (limit < 1 || limit > 10_000 || ![startTime, input.endTime ?? 0].every(Number.isInteger))
      throw new ServiceError('InvalidParameterException', 'limit must be from 1 to 10000, and times whole numbers');
    const stored = this.streams.get(`${input.logGroupName}:${input.logStreamName}`);
    if (!stored) throw new ServiceError('ResourceNotFoundException', 'The specified log stream does not exist.');
    const readableUpTo = now - (this.options.delayMs ?? 0);
    const events = stored
      .map(({ receivedAt, ...event }, order) => ({ ...event, order, receivedAt: receivedAt ?? event.timestamp }))
      .filter(
        ({ timestamp, receivedAt }) => receivedAt <= readableUpTo && timestamp >= startTime && timestamp < endTime,
      );

    const edge = startFromHead ? (input.startTime ?? stored[0]?.timestamp ?? 0) : Math.min(endTime, now + 1);
    const { forward, at } = nextToken
      ? this.read(nextToken, startFromHead)
      : { forward: startFromHead, at: { timestamp: edge, order: 0 } };
    const ahead = forward
      ? events.filter((event) => !isBefore(event, at))
      : events.filter((event) => isBefore(event, at)).reverse();
    const sliceEnd = { timestamp: at.timestamp + (forward ? SLICE_MS : -SLICE_MS), order: 0 };
    const inSlice = ahead.filter((event) => isBefore(event, sliceEnd) === forward);
    const isWithheld = inSlice.length > 0 && this.options.emptyPage?.();
    const page = isWithheld ? [] : fill(inSlice, limit);
    if (!forward) page.reverse();

    const [oldest, newest] = [page[0], page.at(-1)];
    const reached = isWithheld || ahead.length === 0 ? at : sliceEnd;
    const [first, last] =
      oldest && newest ? [oldest, { ...newest, order: newest.order + 1 }] : forward ? [at, reached] : [reached, at];
    // Only at the end of the stream does a token come back unchanged.
    const same = ahead.length === 0 ? nextToken : undefined;
    return {
      events: page.map(({ timestamp, message }) => ({ timestamp, message })),
      nextForwardToken: (forward && same) || this.token('f', last),
      nextBackwardToken: (!forward && same) || this.token('b', first),
    };
  }

  private token(direction: 'f' | 'b', { timestamp, order }: Position): string {
    return [direction, timestamp, order, this.options.now(), this.issued++].join('/');
  }

  private read(token: string, startFromHead: boolean): { forward: boolean; at: Position } {
    const [, direction, timestamp, order, issuedAt] = /^([fb])\/(-?\d+)\/(\d+)\/(\d+)\/\d+$/.exec(token) ?? [];
    if (!direction || this.options.now() > Number(issuedAt) + TOKEN_LIFE_MS || (direction === 'f' && !startFromHead)) {
      throw new ServiceError('InvalidParameterException', 'The specified nextToken is invalid.');
    }
    return { forward: direction === 'f', at: { timestamp: Number(timestamp), order: Number(order) } };
  }
}

function isBefore(a: Position, b: Position): boolean {
  return a.timestamp === b.timestamp ? a.order < b.order : a.timestamp < b.timestamp;
}

function fill<E extends LogEvent>(events: readonly E[], limit: number): E[] {
  let bytes = 0;
  return events.slice(0, limit).filter(({ message }) => {
    bytes += Buffer.byteLength(message) + 26;
    return bytes <= PAGE_BYTES;
  });
}
