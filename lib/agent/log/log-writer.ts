import type { Readable } from 'node:stream';
import { decisiveLines } from '../../engine/attempt/output';
import { Masker } from './masker';

/** The most characters in an entry. A longer line becomes several, and an output within its limit always fits in one. */
export const ENTRY_LENGTH = 256 * 1024;

/** Where a log's entries are kept. */
export interface LogSink {
  /** Takes all of the entries, or throws. */
  write(entries: readonly string[]): void;
  close(): void;
}

/** Turns a container's streams into the entries of its log, without its secrets and in bounded memory. */
export class LogWriter {
  /** Why the task's output cannot be read from this log as it was printed. */
  outputFault: string | undefined;
  private readonly masker = new Masker();
  private readonly flushes: (() => void)[] = [];
  private outputLines: string[] = [];
  private hasGaps = false;
  /** What has been dropped since the last write that worked. */
  private gap: { lines: number; reason: string } | undefined;

  constructor(
    private readonly sink: LogSink,
    private readonly marker: string | undefined,
  ) {}

  /** The lines that can decide the output, if the file may lack any of them. */
  get rescuedOutput(): string[] | undefined {
    return this.hasGaps ? this.outputLines : undefined;
  }

  mask(secrets: Readonly<Record<string, string>>): void {
    this.masker.add(secrets);
  }

  masked(text: string): string {
    return this.masker.masked(text);
  }

  follow(stream: Readable): void {
    let unfinished = '';
    stream.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = chunk.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      const entries = lines.flatMap((line) => this.entriesOf(line.endsWith('\r') ? line.slice(0, -1) : line));
      if (unfinished.length > 2 * ENTRY_LENGTH) {
        // The last two pieces are held back, since only half of a secret or a marker may have arrived.
        const pieces = this.entriesOf(unfinished);
        unfinished = pieces.splice(-2).join('');
        entries.push(...pieces);
      }
      if (entries.length > 0) this.write(entries);
    });
    this.flushes.push(() => unfinished && this.write(this.entriesOf(unfinished)));
  }

  close(): void {
    for (const flush of this.flushes.splice(0)) flush();
    if (this.gap) this.write([]);
    this.sink.close();
  }

  private entriesOf(line: string): string[] {
    const { marker } = this;
    const at = marker ? line.indexOf(`${marker} `) : -1;
    if (!marker || at < 0) return split(this.masked(line));

    const printed = line.slice(at + marker.length);
    const leaked = this.masker.secretIn(printed);
    if (leaked !== undefined) {
      this.outputFault =
        `The task's output holds the value of the secret ${leaked}, and outputs are stored. ` +
        'Leave it out, or if the match is chance, give the secret a less common local value.';
    }
    const [head, output] = [this.masked(line.slice(0, at)), marker + this.masked(printed)];
    return head.length + output.length <= ENTRY_LENGTH
      ? [head + output]
      : [head, output].filter(Boolean).flatMap(split);
  }

  private write(entries: readonly string[]): void {
    const { marker, gap } = this;
    if (marker) {
      const marked = entries.filter((entry) => entry.includes(`${marker} `));
      this.outputLines = decisiveLines([...this.outputLines, ...marked], marker);
    }
    const notice = gap ? [`[Leeward could not store ${gap.lines} of this log's lines here: ${gap.reason}]`] : [];
    try {
      this.sink.write([...notice, ...entries]);
      this.gap = undefined;
    } catch (error) {
      // A full disk costs lines of the log. It must not cost the task its result.
      this.hasGaps = true;
      this.gap = { lines: (gap?.lines ?? 0) + entries.length, reason: (error as Error).message };
    }
  }
}

function split(text: string): string[] {
  const pieces: string[] = [];
  let rest = text;
  while (rest.length > ENTRY_LENGTH) {
    const cutsPair = (rest.codePointAt(ENTRY_LENGTH - 1) ?? 0) > 0xffff;
    const length = cutsPair ? ENTRY_LENGTH - 1 : ENTRY_LENGTH;
    pieces.push(rest.slice(0, length));
    rest = rest.slice(length);
  }
  pieces.push(rest);
  return pieces;
}
