import {
  type CloudWatchLogsClient,
  DescribeLogStreamsCommand,
  GetLogEventsCommand,
  type GetLogEventsRequest,
  InvalidParameterException,
} from '@aws-sdk/client-cloudwatch-logs';
import { decisiveLines } from '../../engine/attempt/output';
import type { OutputSearch } from '../../engine/launch';
import type { Clock, LogPage, LogRange, LogTimes } from '../../runtime/ports';
import type { Instant } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { ignoring } from '../client-config';

/** Nothing bounds how late a line can become readable. It is usually seconds. */
export const LOG_SETTLE_MS = 3 * 60_000;
/** How much of a log's start, and then of its end, is searched for the output. */
const OUTPUT_HEAD_CHARACTERS = 512 * 1024;
export const OUTPUT_TAIL_CHARACTERS = 8 * 1024 * 1024;
/** Fargate splits a line at 262,118 bytes, or up to three sooner to keep a character whole. */
const SPLIT_BYTES = 262_115;
const CAVEATS = {
  split: 'CloudWatch split a line of over 256 KB, which may have ended with the output. Print a newline first.',
  lost: 'If it was printed, CloudWatch lost it, as happens to a backlog of lines when a task exits.',
};
/** A page covers a few hours at most, so it can be empty in mid-stream, and an account may read only about ten a second. */
const MAX_PAGES = { search: 50, view: 8 };
/** The platform's times for a task are not exact, and a log's come from another clock. */
const TIME_MARGIN_MS = 15 * 60_000;
const MAX_PAGE_EVENTS = 10_000;
/** A reply must fit Lambda's 6 MB. */
const MAX_VIEW_CHARACTERS = 512 * 1024;
/** The cursor for a stream that has no line yet. */
const START = 'start';

export interface LogStream {
  readonly logGroupName: string;
  readonly logStreamName: string;
}

type Lines = LogPage['lines'];

interface EventPage {
  readonly lines: Lines;
  readonly forward?: string;
  readonly backward?: string;
  /** Nothing lies beyond it, in the direction of reading. */
  readonly last: boolean;
}

interface Search {
  readonly lines: readonly string[];
  /** It met a line that the platform had split. */
  readonly split: boolean;
  readonly stop: 'done' | 'enough' | 'too many pages';
}

/** Reads the logs of tasks from CloudWatch. */
export class TaskLogs {
  constructor(
    private readonly client: CloudWatchLogsClient,
    private readonly clock: Clock,
  ) {}

  async findOutput(stream: LogStream, marker: string, stoppedAt: Instant): Promise<OutputSearch> {
    // This is decided before the read, since a line could arrive during it.
    const settled = this.clock.now() >= stoppedAt + LOG_SETTLE_MS;
    const range = { ...stream, endTime: stoppedAt + LOG_SETTLE_MS };
    const head = await this.search({ ...range, startFromHead: true }, marker, OUTPUT_HEAD_CHARACTERS);
    const tail =
      head.stop === 'done'
        ? { ...head, lines: [] }
        : await this.search({ ...range, startFromHead: false }, marker, OUTPUT_TAIL_CHARACTERS);
    const lines = decisiveLines([...head.lines, ...tail.lines], marker);
    // A task that ran for weeks has more pages than can be read, and the output could lie in the rest.
    if (tail.stop === 'too many pages') return { lines, complete: false };
    if (lines.length > 0 || !settled) return { lines, complete: settled };
    return { lines, complete: true, caveat: head.split || tail.split ? CAVEATS.split : CAVEATS.lost };
  }

  /** Without `times`, CloudWatch counts its pages back from now, and the tail of an old log is many pages away. */
  async read(stream: LogStream, range: LogRange, times?: LogTimes): Promise<LogPage> {
    const request = { ...stream, ...(times && this.boundsOf(times)) };
    const limit = Math.min(range.limit, MAX_PAGE_EVENTS);
    try {
      if (range.after !== undefined || range.fromStart)
        return await this.readForward(request, range.after ?? START, limit);
      return await (range.before === undefined
        ? this.readTail(request, limit)
        : this.readBackward(request, range.before, limit));
    } catch (error) {
      if (!(error instanceof InvalidParameterException) || (range.after ?? range.before) === undefined) throw error;
      throw new Refusal('invalid', 'This log cursor is not valid, or is over a day old. Read again without it.');
    }
  }

  private boundsOf({ from, to = Infinity }: LogTimes): Pick<GetLogEventsRequest, 'startTime' | 'endTime'> {
    const endTime = to + TIME_MARGIN_MS;
    return { startTime: from - TIME_MARGIN_MS, ...(endTime < this.clock.now() && { endTime }) };
  }

  private async search(request: GetLogEventsRequest, marker: string, characters: number): Promise<Search> {
    const isOwn = (text: string) => text.startsWith(`${marker} `);
    const isCut = (text: string) => Buffer.byteLength(text) >= SPLIT_BYTES;
    let [lines, split, searched] = [[] as string[], false, 0];
    for await (const page of this.pages(request, MAX_PAGES.search)) {
      const texts = page.lines.map(({ text }) => text);
      // Part of a split output could still parse, as a number would. One that begins its line is refused as too large.
      const marked = texts.filter((text) => isOwn(text) || (text.includes(`${marker} `) && !isCut(text)));
      lines = decisiveLines(request.startFromHead ? [...lines, ...marked] : [...marked, ...lines], marker);
      split ||= texts.some(isCut);
      searched += sizeOf(page.lines);
      if (page.last || (request.startFromHead && marked.some(isOwn))) return { lines, split, stop: 'done' };
      if (searched >= characters) return { lines, split, stop: 'enough' };
    }
    return { lines, split, stop: 'too many pages' };
  }

  private async readForward(request: GetLogEventsRequest, cursor: string, limit: number): Promise<LogPage> {
    const nextToken = cursor === START ? undefined : cursor;
    let after = cursor;
    for await (const page of this.pages({ ...request, startFromHead: true, nextToken, limit }, MAX_PAGES.view)) {
      after = page.forward ?? after;
      if (page.lines.length > 0) return { lines: page.lines, after, ...(nextToken && { before: page.backward }) };
    }
    return { lines: [], after };
  }

  /** A task that has long been silent has only empty pages near its end, so the stream is asked when it last had a line. */
  private async readTail(request: GetLogEventsRequest, limit: number): Promise<LogPage> {
    const tail = await this.readBackward(request, undefined, limit);
    if (tail.lines.length > 0 || tail.before === undefined) return tail;
    const { logGroupName, logStreamName } = request;
    // A name comes before all those that begin with it.
    const { logStreams: [stream] = [] } = await this.client.send(
      new DescribeLogStreamsCommand({ logGroupName, logStreamNamePrefix: logStreamName, limit: 1 }),
    );
    // This time can be an hour behind. Any later lines are then found by reading on.
    const lastAt = stream?.lastEventTimestamp;
    return lastAt === undefined ? tail : this.readBackward({ ...request, endTime: lastAt + 1 }, undefined, limit);
  }

  private async readBackward(
    request: GetLogEventsRequest,
    cursor: string | undefined,
    limit: number,
  ): Promise<LogPage> {
    let lines: Lines = [];
    let after = START;
    let before = cursor;
    for (let count = 0; count < MAX_PAGES.view; count++) {
      const page = await this.page({
        ...request,
        startFromHead: false,
        nextToken: before,
        limit: limit - lines.length,
      });
      // Reading on starts after the newest line. With none yet, it covers the empty pages again, for lines that are late.
      if (lines.length === 0) after = (page.last && page.lines.length === 0 ? START : page.forward) ?? START;
      lines = [...page.lines, ...lines];
      before = page.last ? undefined : page.backward;
      if (page.last || lines.length >= limit || sizeOf(lines) >= MAX_VIEW_CHARACTERS) break;
    }
    return { lines, after, ...(before && { before }) };
  }

  private async *pages(request: GetLogEventsRequest, most: number): AsyncIterable<EventPage> {
    let { nextToken } = request;
    for (let count = 0; count < most; count++) {
      const page = await this.page({ ...request, nextToken });
      yield page;
      if (page.last) return;
      nextToken = request.startFromHead ? page.forward : page.backward;
    }
  }

  private async page(request: GetLogEventsRequest): Promise<EventPage> {
    const reply = await this.client.send(new GetLogEventsCommand(request)).catch(ignoring('ResourceNotFoundException'));
    // A task has no stream until it starts.
    if (!reply) return { lines: [], last: true };
    const { events = [], nextForwardToken: forward, nextBackwardToken: backward } = reply;
    const lines = events.map(({ timestamp = 0, message = '' }) => ({ at: timestamp, text: message }));
    // Only a token that comes back unchanged marks the end. An empty page does not.
    return { lines, forward, backward, last: (request.startFromHead ? forward : backward) === request.nextToken };
  }
}

function sizeOf(lines: Lines): number {
  return lines.reduce((size, { text }) => size + text.length, 0);
}
