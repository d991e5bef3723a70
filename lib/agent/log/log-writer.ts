import type { Readable } from 'node:stream';
import { decisiveLines } from '../../engine/attempt/output';
import { Masker } from './masker';
import { OutputLines } from './output-lines';

/** The most characters in an entry. A longer line becomes several. */
export const ENTRY_LENGTH = 256 * 1024;

/** Where a log's entries are kept. */
export interface LogSink {
  /** Takes all of the entries, or throws. */
  write(entries: readonly string[]): void;
  /** While it is behind, a short wait that slows the printer down. */
  backlog?(): Promise<void> | undefined;
  close(): void;
}

/** Turns a container's streams into the entries of its log, without its secrets and in bounded memory. */
export class LogWriter {
  /** Why the task's output cannot be read from this log as it was printed. */
  outputFault: string | undefined;
  /** The lines that can decide the output, as they were printed. */
  outputLines: readonly string[] = [];
  private readonly masker = new Masker();
  private readonly flushes: (() => void)[] = [];
  private hasGaps = false;
  /** What has been dropped since the last write that worked. */
  private gap: { lines: number; reason: string } | undefined;

  constructor(
    private readonly sink: LogSink,
    private readonly marker: string | undefined,
    /** Deployed secrets are often ordinary words and numbers, such as a port, which an output may hold by chance. */
    private readonly outputsMayHoldSecrets = false,
  ) {}

  /** The lines that can decide the output, if the log may lack any of them or hold it in pieces. */
  get rescuedOutput(): string[] | undefined {
    const isSplit = this.outputLines.some((line) => line.length > ENTRY_LENGTH);
    return this.hasGaps || isSplit ? this.outputLines.map((line) => this.maskedAroundMarker(line).join('')) : undefined;
  }

  mask(secrets: Readonly<Record<string, string>>): void {
    this.masker.add(secrets);
  }

  masked(text: string): string {
    return this.masker.masked(text);
  }

  /** The name of a secret for which this output is to be refused. */
  secretIn(output: string): string | undefined {
    return this.outputsMayHoldSecrets ? undefined : this.masker.secretIn(output);
  }

  follow(stream: Readable): void {
    let unfinished = '';
    const output = this.marker === undefined ? undefined : this.outputLinesOf(this.marker);
    stream.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = chunk.split('\n');
      for (const [at, text] of lines.entries()) {
        if (at > 0) output?.endLine();
        output?.add(text);
      }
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
      const backlog = this.sink.backlog?.();
      if (!backlog) return;
      stream.pause();
      void backlog.then(() => stream.resume());
    });
    this.flushes.push(() => {
      output?.endLine();
      if (unfinished) this.write(this.entriesOf(unfinished));
    });
  }

  close(): void {
    for (const flush of this.flushes.splice(0)) flush();
    if (this.gap) this.write([]);
    this.sink.close();
  }

  private outputLinesOf(marker: string): OutputLines {
    return new OutputLines(marker, (line) => {
      this.outputLines = decisiveLines([...this.outputLines, line], marker);
      const leaked = this.secretIn(line.slice(line.indexOf(marker) + marker.length));
      if (leaked === undefined) return;
      this.outputFault =
        `The task's output holds the value of the secret ${leaked}, and outputs are stored. ` +
        'Leave it out, or if the match is chance, give the secret a less common local value.';
    });
  }

  /** What comes before the marker, and the rest. The marker is never masked, even if a secret is part of it by chance. */
  private maskedAroundMarker(line: string): [head: string, output: string] {
    const { marker } = this;
    const at = marker ? line.indexOf(`${marker} `) : -1;
    if (!marker || at < 0) return [this.masked(line), ''];
    return [this.masked(line.slice(0, at)), marker + this.masked(line.slice(at + marker.length))];
  }

  private entriesOf(line: string): string[] {
    const [head, output] = this.maskedAroundMarker(line);
    return head.length + output.length <= ENTRY_LENGTH
      ? [head + output]
      : [head, output].filter(Boolean).flatMap(split);
  }

  private write(entries: readonly string[]): void {
    const { gap } = this;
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
