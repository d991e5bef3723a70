import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ENTRY_LENGTH, LogWriter } from '../../lib/agent/log/log-writer';
import { outputIn } from '../../lib/engine/attempt/output';
import { LogFile, readLog, searchLog } from '../../lib/local/store/log-file';
import { LIMITS } from '../../lib/spec/limits';
import { scratch } from './support';

/** Writes the text as a task would, in chunks that take no notice of lines or characters. */
async function written(text: string, chunkBytes: number, secrets: Record<string, string> = {}): Promise<string> {
  const file = join(scratch(), 'task.log');
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  const stream = Readable.from(chunks, { objectMode: false });
  const writer = new LogWriter(new LogFile(file), 'MARK');
  writer.mask(secrets);
  writer.follow(stream);
  await once(stream, 'end');
  writer.close();
  return file;
}

async function forwards(file: string, limit = 1000): Promise<string[]> {
  const lines: string[] = [];
  for (let page = await readLog(file, { fromStart: true, limit }); page.lines.length > 0; ) {
    lines.push(...page.lines.map(({ text }) => text));
    page = await readLog(file, { after: page.after, limit });
  }
  return lines;
}

async function backwards(file: string, limit = 1000, before?: string): Promise<string[]> {
  const page = await readLog(file, { before, limit });
  const earlier = page.before === undefined ? [] : await backwards(file, limit, page.before);
  return [...earlier, ...page.lines.map(({ text }) => text)];
}

test('any lines read back the same in both directions, at any page size', async () => {
  const line = fc.string({ unit: 'binary' }).map((text) => text.replace(/[\r\n]/g, ''));
  const size = fc.integer({ min: 1, max: 9 });
  await fc.assert(
    fc.asyncProperty(fc.array(line), size, size, async (lines, chunkBytes, limit) => {
      const file = await written(lines.map((text) => `${text}\n`).join(''), chunkBytes);
      expect(await forwards(file, limit)).toEqual(lines);
      expect(await backwards(file, limit)).toEqual(lines);
    }),
    { numRuns: 50 },
  );
});

test('an endless line becomes bounded entries that lose nothing and split no character', async () => {
  const text = `x${'😀€'.repeat(600_000)}`;
  const file = await written(text, 65_536);
  const lines = await forwards(file);
  expect(lines.join('') === text).toBe(true);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(ENTRY_LENGTH);
  expect((await backwards(file)).join('') === text).toBe(true);
});

test('a cursor from the tail gives later lines, once they are whole', async () => {
  const file = await written('one\r\n', 100);
  const { after, lines } = await readLog(file, { limit: 10 });
  expect(lines).toEqual([{ at: expect.any(Number), text: 'one' }]);
  appendFileSync(file, '5 tw');
  expect(await readLog(file, { after, limit: 10 })).toMatchObject({ lines: [], after });
  appendFileSync(file, 'o\n');
  expect((await readLog(file, { after, limit: 10 })).lines).toEqual([{ at: 5, text: 'two' }]);
});

test('a task that has printed nothing has an empty log, and a made-up cursor is refused', async () => {
  const file = join(scratch(), 'absent.log');
  expect(await readLog(file, { limit: 10 })).toEqual({ lines: [], after: '0' });
  await expect(readLog(file, { after: '-1', limit: 10 })).rejects.toMatchObject({ code: 'invalid' });
});

test('secrets are masked across chunks, line by line, and as JSON and URLs spell them', async () => {
  const secrets = { A: 'p@ss/"word', KEY: 'first line\nsecond line' };
  const text = [secrets.A, JSON.stringify(secrets), encodeURIComponent(secrets.A), secrets.KEY].join('\n');
  expect(await forwards(await written(text, 3, secrets))).toEqual([
    '***',
    '{"A":"***","KEY":"***"}',
    '***',
    '***',
    '***',
  ]);
});

test('a secret is masked wherever an endless line is cut', async () => {
  const file = await written('made-up-secret.'.repeat(150_000), 65_536, { A: 'made-up-secret' });
  expect((await forwards(file)).join('') === '***.'.repeat(150_000)).toBe(true);
});

test.each([0, 100_000, 250_000, 400_000, 520_000, 700_000])(
  'the largest output stays whole after %i characters with no newline',
  async (before) => {
    const output = `MARK "${'y'.repeat(LIMITS.outputBytes - 2)}"`;
    const found = await searchLog(await written(`${'x'.repeat(before)}${output}\n`, 65_536), 'MARK');
    expect(found.map((line) => line.endsWith(output))).toEqual([true]);
  },
);

test('the first output is found behind any number of traces, and ahead of any number of later ones', async () => {
  const traces = '+ echo MARK x\n'.repeat(10);
  const file = await written(`${traces}MARK 1\n${'MARK 2\n'.repeat(200_000)}`, 65_536);
  expect(outputIn({ lines: await searchLog(file, 'MARK'), complete: true }, 'MARK', {})).toEqual({ value: 1 });
});
