import type { JsonSchema, WorkSpec } from '../../spec/dag';
import { ValueError } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { outputLimit } from '../../spec/output-limit';
import { parseExact } from '../../spec/values/exact-json';
import type { Json } from '../../spec/values/json';
import { applySchema } from '../../spec/values/schema';
import type { OutputSearch } from '../launch';
import { sentenceOf } from '../values/evaluate';

const CANDIDATES = 5;

export type Found = { readonly value: Json } | { readonly error: string };

export function checkOutput(schema: JsonSchema, value: Json, limit: number = LIMITS.outputBytes): Json {
  const checked = applySchema(schema, value);
  refuseIfLarge(JSON.stringify(checked), limit);
  return checked;
}

function refuseIfLarge(text: string, limit: number): void {
  if (Buffer.byteLength(text) > limit) {
    throw new ValueError(`It is over the limit of ${limit} bytes. Store the data elsewhere and output its address`);
  }
}

function parse(task: WorkSpec, line: string, marker: string): Found {
  const text = line.slice(line.indexOf(`${marker} `) + marker.length + 1);
  // A log keeps only this character of bytes that are not UTF-8, so different values would arrive as the same.
  const damaged = text.indexOf('\uFFFD');
  if (damaged < 0) return parseOutput(task, text);
  return {
    error:
      `Its output is not valid. Character ${damaged + 1} is U+FFFD, which stands for bytes that are not UTF-8. ` +
      'Print the output in UTF-8. If U+FFFD itself is meant, write it as \\ufffd.',
  };
}

export function parseOutput(task: WorkSpec, text: string): Found {
  const limit = outputLimit(task);
  try {
    refuseIfLarge(text, limit);
    return { value: checkOutput(task.output ?? {}, parseExact(text), limit) };
  } catch (error) {
    return { error: `Its output is not valid. ${sentenceOf(error)}` };
  }
}

/** Of lines that hold the marker, those that can decide the output: the first few, and the first to begin with it. */
export function decisiveLines(lines: readonly string[], marker: string): string[] {
  const own = lines.findIndex((line) => line.startsWith(`${marker} `));
  return lines.filter((_, at) => at < CANDIDATES || at === own);
}

/**
 * The task's output, or why it has none. Undefined while more of the log may yet arrive.
 * Of several the first counts, because the end of a log can be late or lost and nothing would show it.
 */
export function outputIn(search: OutputSearch, marker: string, task: WorkSpec): Found | undefined {
  const { lines, complete, caveat } = search;
  const own = lines.find((line) => line.startsWith(`${marker} `));
  if (own !== undefined) return parse(task, own, marker);
  // The marker comes mid-line after text with no newline, but also in a shell's trace of the echo.
  const candidates = lines.filter((line) => line.includes(`${marker} `)).map((line) => parse(task, line, marker));
  const found = candidates.find((candidate) => 'value' in candidate);
  if (found || !complete) return found;
  const problem = caveat ? `its log holds none. ${caveat}` : 'printed none.';
  const advice = 'Print one line: the value of $LEEWARD_OUTPUT, a space, then JSON.';
  return candidates.at(-1) ?? { error: `It declares an output but ${problem} ${advice}` };
}
