import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { beforeEach, describe, expect, test } from 'vitest';
import { LOG_SETTLE_MS, OUTPUT_TAIL_CHARACTERS, TaskLogs } from '../../lib/aws/runners/task-logs';
import { outputIn } from '../../lib/engine/attempt/output';
import type { LogPage } from '../../lib/runtime/ports';
import { DAY } from '../../lib/spec/time';
import { EcsModel } from './stand-in/ecs-model';
import type { LogMode } from './stand-in/log-driver';
import { LogsModel } from './stand-in/logs-model';
import { inProcess } from './stand-in/protocol';
import { ManualClock } from './support/canned';

const STREAM = { logGroupName: 'tasks', logStreamName: 'task/main/abc' };
const MEGABYTE = 1024 * 1024;
const SPLIT_AT = 262_118;

let clock: ManualClock;
let logs: LogsModel;
let reader: TaskLogs;
let emptyPages: number;
let reads: number;

beforeEach(() => {
  [clock, emptyPages, reads] = [new ManualClock(), 0, 0];
  logs = new LogsModel({ now: clock.now, delayMs: 5_000, emptyPage: () => emptyPages-- > 0 });
  const requestHandler = inProcess({ ecs: new EcsModel({ now: clock.now, emit() {} }), logs }, () => {
    reads++;
    // One reader by itself stays within the rate.
    clock.time += 100;
  });
  reader = new TaskLogs(new CloudWatchLogsClient({ requestHandler, maxAttempts: 1 }), clock);
});

const open = (mode: LogMode = 'blocking') => logs.open(STREAM.logGroupName, STREAM.logStreamName, mode);
const texts = ({ lines }: LogPage) => lines.map(({ text }) => text);
const numbered = (count: number) => Array.from({ length: count }, (_, n) => `line ${n}`);
const chatter = (characters: number): string[] => Array(characters / 8192).fill('x'.repeat(8192));

async function written(lines: readonly (string | Buffer)[], mode?: LogMode): Promise<number> {
  const driver = open(mode);
  for (const line of lines) driver.write(line);
  const stoppedAt = clock.now();
  await clock.sleep(5_000);
  return stoppedAt;
}

describe('reading', () => {
  test('an output is found behind empty pages and later chatter', async () => {
    const output = `MARK ${JSON.stringify('x'.repeat(200 * 1024 - 2))}`;
    const stoppedAt = await written(['MARKED up', output, ...numbered(25_000)]);
    emptyPages = 3;
    expect(await reader.findOutput(STREAM, 'MARK', stoppedAt)).toEqual({ lines: [output], complete: false });
  });

  test.each([
    [
      Buffer.from('MARK ["Müller.csv","Möller.csv"]', 'latin1'),
      { error: expect.stringMatching(/Character 4 .*not UTF-8/) },
    ],
    [Buffer.from('MARK ["Müller.csv","Möller.csv"]'), { value: ['Müller.csv', 'Möller.csv'] }],
    [Buffer.from('MARK "\\ufffd"'), { value: '\uFFFD' }],
    [Buffer.concat([Buffer.from('für ', 'latin1'), Buffer.from('MARK "für"')]), { value: 'für' }],
  ])('an output arrives unchanged or fails, whatever bytes are printed: %#', async (bytes, found) => {
    const stoppedAt = await written([bytes]);
    expect(outputIn(await reader.findOutput(STREAM, 'MARK', stoppedAt), 'MARK', {})).toEqual(found);
  });

  test('an output that has not arrived is not yet missing', async () => {
    open().write('MARK 1');
    expect(await reader.findOutput(STREAM, 'MARK', clock.now())).toEqual({ lines: [], complete: false });
  });

  test.each([
    ['no stream', undefined],
    ['no marker', numbered(3)],
    [
      'a marker far from either end',
      [...chatter(2 * MEGABYTE), 'MARK 1', ...chatter(OUTPUT_TAIL_CHARACTERS + 2 * MEGABYTE)],
    ],
  ])('with %s, the search is complete only minutes after the stop', async (_case, lines) => {
    const stoppedAt = lines ? await written(lines) : clock.now();
    expect(await reader.findOutput(STREAM, 'MARK', stoppedAt)).toEqual({ lines: [], complete: false });
    await clock.sleep(LOG_SETTLE_MS);
    expect(await reader.findOutput(STREAM, 'MARK', stoppedAt)).toEqual({
      lines: [],
      complete: true,
      caveat: expect.stringContaining('lost'),
    });
  });

  test('endless empty pages never prove an output missing', async () => {
    const stoppedAt = await written(['MARK 1']);
    await clock.sleep(LOG_SETTLE_MS);
    emptyPages = 1_000;
    expect(await reader.findOutput(STREAM, 'MARK', stoppedAt)).toEqual({ lines: [], complete: false });
  });

  test('paging back from the tail gives every line once', async () => {
    await written(numbered(25));
    const seen: string[] = [];
    let before: string | undefined;
    do {
      emptyPages = 2;
      const page = await reader.read(STREAM, { before, limit: 10 });
      seen.unshift(...texts(page));
      before = page.before;
    } while (before);
    expect(seen).toEqual(numbered(25));
  });

  test('following from before the stream exists gives every line once', async () => {
    let page = await reader.read(STREAM, { limit: 10 });
    const driver = open();
    const seen = texts(page);
    for (const line of numbered(5)) {
      driver.write(line);
      for (const pause of [1_000, 5_000]) {
        await clock.sleep(pause);
        emptyPages = 1;
        page = await reader.read(STREAM, { after: page.after, limit: 10 });
        seen.push(...texts(page));
      }
    }
    expect(seen).toEqual(numbered(5));
  });

  test('the start of a log has nothing before it, and the tail nothing after', async () => {
    await written(numbered(25));
    const first = await reader.read(STREAM, { fromStart: true, limit: 10 });
    expect([texts(first), first.before]).toEqual([numbered(10), undefined]);
    const { after } = await reader.read(STREAM, { limit: 10 });
    expect(await reader.read(STREAM, { after, limit: 10 })).toEqual({ lines: [], after });
  });

  test('a task that has long been silent opens on its last lines, and reading on and back give every line once', async () => {
    const [driver, from] = [open(), clock.now()];
    driver.write('first');
    await clock.sleep(3 * DAY);
    driver.write('late');
    const tail = await reader.read(STREAM, { limit: 10 }, { from });
    expect(texts(tail)).toEqual(['first']);
    await clock.sleep(5_000);
    const seen = texts(tail);
    for (let { before } = tail; before; ) {
      const page = await reader.read(STREAM, { before, limit: 10 }, { from });
      seen.unshift(...texts(page));
      before = page.before;
    }
    for (let [{ after }, last] = [tail, '']; after !== last; ) {
      const page = await reader.read(STREAM, { after, limit: 10 }, { from });
      seen.push(...texts(page));
      [last, after] = [after, page.after];
    }
    expect(seen).toEqual(['first', 'late']);
  });

  test('an output is found after weeks of silence', async () => {
    const driver = open();
    driver.write('starting');
    await clock.sleep(20 * DAY);
    driver.write('MARK 1');
    const stoppedAt = clock.now();
    await clock.sleep(5_000);
    expect((await reader.findOutput(STREAM, 'MARK', stoppedAt)).lines).toEqual(['MARK 1']);
  });

  test('a cursor from yesterday is refused with advice', async () => {
    await written(numbered(1));
    const { after } = await reader.read(STREAM, { limit: 10 });
    await clock.sleep(25 * 3_600_000);
    await expect(reader.read(STREAM, { after, limit: 10 })).rejects.toMatchObject({
      name: 'Refusal',
      code: 'invalid',
    });
  });
});

describe('an output arrives intact, or the task fails saying why', () => {
  const failure = (words: string) => ({ error: expect.stringContaining(words) });

  /** The verdict, as the scheduler reaches it: by looking until there is one. */
  async function verdict(stoppedAt: number) {
    for (;;) {
      const found = outputIn(await reader.findOutput(STREAM, 'MARK', stoppedAt), 'MARK', {});
      if (found) return found;
      await clock.sleep(20_000);
    }
  }

  test('an ordinary one costs one read', async () => {
    expect([await verdict(await written([...numbered(50), 'MARK 7', 'bye'])), reads]).toEqual([{ value: 7 }, 1]);
  });

  test.each([
    ['before it', -30, { value: 123_456_789 }],
    ['just before its marker', 0, { value: 123_456_789 }],
    ['in its marker', 2, failure('split a line')],
    ['after its marker', 5, failure('split a line')],
    ['between its digits', 8, failure('split a line')],
  ])('when a long line is split %s', async (_where, into, expected) => {
    expect(await verdict(await written([`${'.'.repeat(SPLIT_AT - into)}MARK 123456789`]))).toEqual(expected);
  });

  test('when the split moves to keep a character whole', async () => {
    const line = `${'.'.repeat(SPLIT_AT - 'MARK 12'.length - 3)}MARK 12😀`;
    expect(await verdict(await written([line]))).toEqual(failure('split a line'));
  });

  test('when it is itself long enough to be split', async () => {
    expect(await verdict(await written([`MARK 1${' '.repeat(SPLIT_AT)}2`]))).toEqual(failure('over the limit'));
  });

  test.each([
    ['blocking', { value: 'é'.repeat(100_000) }],
    ['non-blocking', failure('not valid')],
  ] as const)('when it is 200 KB, in %s mode', async (mode, expected) => {
    expect(await verdict(await written([`MARK "${'é'.repeat(100_000)}"`], mode))).toEqual(expected);
  });

  test.each([
    ['blocking', { value: 7 }],
    ['non-blocking', failure('CloudWatch lost it')],
  ] as const)('when it follows more than the driver can hold, in %s mode', async (mode, expected) => {
    const driver = open(mode);
    logs.isReachable = false;
    for (const line of [...chatter(11 * MEGABYTE), 'MARK 7']) {
      // The outage ends while the task is stalled, or else as it exits.
      while (!driver.write(line)) logs.isReachable = true;
    }
    driver.exit();
    logs.isReachable = true;
    expect(await verdict(clock.now())).toEqual(expected);
  });

  /** The task prints some lines, then others that CloudWatch cannot be reached for, and exits. */
  async function withBacklog(sent: readonly string[], held: readonly string[], outageMs: number) {
    const driver = open();
    for (const line of sent) driver.write(line);
    logs.isReachable = false;
    for (const line of held) driver.write(line);
    driver.exit();
    const stoppedAt = clock.now();
    await clock.sleep(outageMs);
    logs.isReachable = true;
    return verdict(stoppedAt);
  }

  test.each([
    [4_000, { value: 7 }],
    [6_000, failure('CloudWatch lost it')],
  ])('when it is in a backlog at exit, and the outage lasts %i ms more', async (outageMs, expected) => {
    expect(await withBacklog(numbered(3), ['MARK 7'], outageMs)).toEqual(expected);
  });

  describe.each([
    ['a short log', [], []],
    ['the start of a long log', [], chatter(10 * MEGABYTE)],
    ['different pages at the end of a long log', chatter(10 * MEGABYTE), chatter(3 * MEGABYTE)],
  ])('when there are two, in %s', (_where, before, between) => {
    test.each([
      ['arrives', 0],
      ['is lost', 6_000],
    ])('and the second %s', async (_fate, outageMs) => {
      expect(await withBacklog([...before, 'MARK 1', ...between], ['MARK 2'], outageMs)).toEqual({ value: 1 });
    });
  });
});
