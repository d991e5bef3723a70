import { appendFileSync, closeSync, ftruncateSync, mkdirSync, openSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { LogSink } from '../../agent/log/log-writer';
import { decisiveLines } from '../../engine/attempt/output';
import type { LogPage, LogRange } from '../../runtime/ports';
import { Refusal } from '../../spec/errors';

// A log is a file of entries, each a time, a space, a line of text and a newline. A cursor is a byte offset.

/** The most that is read at once. It holds the longest entry, at three bytes a character. */
const WINDOW_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

/** Writes are synchronous, so a container that prints faster than the disk takes it simply waits. */
export class LogFile implements LogSink {
  private descriptor: number | undefined;
  private size = 0;

  constructor(private readonly file: string) {}

  /** All or nothing, since half an entry would run into the next. */
  write(entries: readonly string[]): void {
    const stamp = `${Date.now()} `;
    const bytes = Buffer.from(`${stamp}${entries.join(`\n${stamp}`)}\n`);
    if (this.descriptor === undefined) mkdirSync(dirname(this.file), { recursive: true });
    this.descriptor ??= openSync(this.file, 'a');
    try {
      appendFileSync(this.descriptor, bytes);
      this.size += bytes.length;
    } catch (error) {
      ftruncateSync(this.descriptor, this.size);
      throw error;
    }
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
  }
}

export async function readLog(file: string, range: LogRange): Promise<LogPage> {
  const after = offsetOf(range.after) ?? (range.fromStart && range.before === undefined ? 0 : undefined);
  const before = offsetOf(range.before);
  const page = await withFile(file, async (handle) => {
    if (after !== undefined)
      return toPage(after, entriesIn(await read(handle, after, WINDOW_BYTES)).slice(0, range.limit));

    const end = Math.min(before ?? Number.POSITIVE_INFINITY, (await handle.stat()).size);
    const start = Math.max(0, end - WINDOW_BYTES);
    const entries = entriesIn(await read(handle, start, end - start));
    // Unless the window begins the file, its first entry may have lost its head.
    const skipped = entries.splice(0, Math.max(start > 0 ? 1 : 0, entries.length - range.limit));
    return toPage(start + sizeOf(skipped), entries);
  });
  return page ?? { lines: [], after: '0' };
}

/** The lines that can decide the output, oldest first. */
export async function searchLog(file: string, marker: string): Promise<string[]> {
  const text = `${marker} `;
  const found = await withFile(file, async (handle) => {
    let lines: string[] = [];
    for (let offset = 0; ; ) {
      const window = await read(handle, offset, WINDOW_BYTES);
      const whole = window.subarray(0, window.lastIndexOf(NEWLINE) + 1);
      if (whole.length === 0) return lines;
      offset += whole.length;
      if (!whole.includes(text)) continue;
      const matches = entriesIn(whole).filter((entry) => entry.includes(text));
      lines = decisiveLines([...lines, ...matches.map((entry) => toLine(entry).text)], marker);
    }
  });
  return found ?? [];
}

/** A container that has printed nothing has no file. */
async function withFile<T>(file: string, use: (handle: FileHandle) => Promise<T>): Promise<T | undefined> {
  const handle = await open(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  return handle ? use(handle).finally(() => handle.close()) : undefined;
}

async function read(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Leaves out a last entry that is still being written. */
function entriesIn(bytes: Buffer): Buffer[] {
  const entries: Buffer[] = [];
  for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
    entries.push(bytes.subarray(start, end + 1));
  }
  return entries;
}

function sizeOf(entries: readonly Buffer[]): number {
  return entries.reduce((size, entry) => size + entry.length, 0);
}

function toPage(start: number, entries: readonly Buffer[]): LogPage {
  return {
    lines: entries.map(toLine),
    after: String(start + sizeOf(entries)),
    ...(start > 0 && { before: String(start) }),
  };
}

function toLine(entry: Buffer): LogPage['lines'][number] {
  const space = entry.indexOf(' ');
  return {
    at: Number(entry.toString('utf8', 0, space)) || 0,
    text: entry.toString('utf8', space + 1, entry.length - 1),
  };
}

function offsetOf(cursor: string | undefined): number | undefined {
  if (cursor === undefined) return undefined;
  if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
  throw new Refusal('invalid', 'The cursor is not one that this log gave out. Read the log again without it.');
}
