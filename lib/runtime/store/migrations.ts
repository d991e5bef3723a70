import type { Item } from '../ports';

// An item is migrated as it is read, and stored in today's format when it next changes.
// A step sees JSON that an older release wrote, so it uses none of today's types.

/** Raised whenever an older release could misread an item. */
export const STORE_FORMAT = 2;

type Fields = { readonly [name: string]: unknown };

/** By the format that it reads, each gives a body of the next format that means the same. */
const STEPS: Readonly<Record<number, (body: Fields) => Fields>> = { 1: fromFormat1 };

/** An item's body, in today's format. */
export function migrated(item: Item): unknown {
  let body = item.body as Fields;
  const format = Number(body.format);
  if (!Number.isInteger(format)) throw new Error(`Item ${item.partition} ${item.sort} was not written by Leeward.`);
  if (format > STORE_FORMAT) {
    throw new Error(
      `Item ${item.partition} ${item.sort} has format ${format}, and this Leeward reads up to ${STORE_FORMAT}. Upgrade Leeward.`,
    );
  }
  for (let from = format; from < STORE_FORMAT; from++) body = { ...STEPS[from]?.(body), format: from + 1 };
  return body;
}

function renamed(fields: Fields, names: Readonly<Record<string, string>>): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [names[name] ?? name, value]));
}

/**
 * Format 1 stored sentences as bare text, so nothing says which DAGs they name. It always put a DAG's id in quotes or
 * in a list of arrows, so every word that stands alone like that is taken for one. At worst, that hides too much.
 */
function sentenceFrom1(text: unknown): unknown {
  if (typeof text !== 'string') return text;
  const dagIds = [...new Set(text.split(/"|, | -> /))].filter((word) => /^[\w.-]{1,100}$/.test(word));
  return text.includes('"') || text.includes(' -> ') ? [{ code: 'verbatim', text, dagIds }] : text;
}

/** Changes a field, if it is there. */
function changed<T>(fields: Fields, name: string, change: (value: T) => unknown): Fields {
  return fields[name] === undefined ? fields : { ...fields, [name]: change(fields[name] as T) };
}

const messageFrom1 = (fields: Fields): Fields => changed(fields, 'message', sentenceFrom1);

/** A run, a request to create one, or its state as its DAG has it. */
function runFrom1(run: Fields): Fields {
  const sentences = run.type === 'triggered' ? ['error', 'refused', 'triggeredBy'] : ['error', 'refused'];
  return sentences.reduce(
    (fields, name) => changed(fields, name, sentenceFrom1),
    changed(renamed(run, { phase: 'sequence' }), 'stopping', messageFrom1),
  );
}

/** A run's row in an index has no format number. Only in format 1 does it have an error without a `failure`. */
export function migratedListing<Run extends Fields>(run: Run): Run {
  return run.failure ? run : (changed(run, 'error', sentenceFrom1) as Run);
}

const KINDS_1: Fields = { line: 'launchQueue', ticket: 'idempotency' };

/** Only Fargate had a launch queue, and this was its rate. */
const LAUNCH_RATE_1 = 19.5;

const RECORDS_1: Readonly<Record<string, (record: Fields) => Fields>> = {
  run: (record) => renamed(changed(runFrom1(record), 'cells', statesFrom1), { cells: 'states' }),
  asset: (record) => renamed(record, { telling: 'notifying' }),
  ticket: (record) => changed(record, 'run', runFrom1),
  line: (record) => ({ ...record, maxPerSecond: LAUNCH_RATE_1 }),
  dag: (record) =>
    renamed(
      changed(record, 'recentRuns', (runs: Fields[]) => runs.map(runFrom1)),
      { source: 'stack', heard: 'assetStates' },
    ),
  pool: (record) => renamed(record, { hasLine: 'hasWaiters', source: 'stack' }),
  attempt: (record) => attemptFrom1(changed(record, 'ending', messageFrom1)),
};

function fromFormat1(body: Fields): Fields {
  // Rows, which have no address, did not change.
  if (!body.address) return body;
  const { address, record, owed } = body as { address: Fields; record?: Fields; owed: { id: string; duty: Fields }[] };
  return {
    address: addressFrom1(address),
    record: record && (RECORDS_1[String(address.kind)]?.(record) ?? record),
    outbox: owed.map(({ id, duty }) => ({ id, effect: effectFrom1(duty) })),
  };
}

function statesFrom1({ palette, lanes }: { palette: [Fields, number][]; lanes: [string, string][] }): Fields {
  const statusFrom1 = (status: Fields): Fields =>
    renamed(
      changed(status, 'by', (by) => (by === 'halt' ? 'stop' : by)),
      { live: 'inFlight', free: 'deferrable', past: 'waitsForPast' },
    );
  return { palette: palette.map(([status, count]) => [statusFrom1(status), count]), strings: stringsFrom1(lanes) };
}

/** Format 1 had a string of its own, such as `load[3]`, for each item of an outer map. They become blocks of 64 items. */
function stringsFrom1(lanes: readonly [string, string][]): string[][] {
  type Nested = (string | Nested)[];
  const byName = new Map<string, Nested>();
  for (const [name, characters] of lanes) {
    const [first, ...rest] = [...name.matchAll(/\[(\d+)\]/g)].map(([, index]) => Number(index));
    const path = first === undefined ? [0] : [Math.floor(first / 64), first % 64, ...rest];
    const shared = name.replace(/\[\d+\]/g, '[]');
    let parts = byName.get(shared) ?? [];
    byName.set(shared, parts);
    for (const index of path.slice(0, -1)) {
      parts[index] ??= [];
      parts = parts[index] as Nested;
    }
    parts[path.at(-1) ?? 0] = characters;
  }
  const joined = (parts: string | Nested = '', level = 0): string =>
    typeof parts === 'string'
      ? parts
      : parts.map((part) => joined(part, level + 1)).join(String.fromCharCode(0x30 + level));
  return [...byName].map(([name, blocks]) => [name, ...Array.from(blocks, (block) => joined(block))]);
}

/** Format 1 had no phases. Which one an attempt was in follows from the fields that were set. */
function attemptFrom1(record: Fields): Fields {
  const { tally, container, claims, waiting, stop, ending, next, ...others } = record;
  const common = { ...others, retryState: tally };
  const { request, place, calls, inLine, turn, calledAt, doubtSince, refusal, exit, ...started } = (container ??
    {}) as Fields;
  const runner = request && 'input' in (request as Fields) ? 'function' : 'container';
  const launch = request && { request: { ...(request as Fields), runner }, place, calls };
  const execution = started.handle === undefined ? undefined : started;
  if (ending) {
    const following = next && renamed(next as Fields, { tally: 'retryState' });
    return { ...common, phase: 'ended', ending, next: following, waiting, launch, execution, exit };
  }
  if (waiting) return { ...common, phase: 'waiting', waiting };
  if (!launch) return { ...common, phase: 'created' };
  const work = { ...common, launch, claims };
  if (exit) return { ...work, phase: 'readingOutput', execution, exit };
  if (execution) return { ...work, phase: 'running', execution, stop };
  if (calledAt !== undefined || doubtSince !== undefined)
    return { ...work, phase: 'launching', calledAt, doubtSince, turn, refusal, stop };
  if (inLine !== undefined) return { ...work, phase: 'queuedToLaunch', queuePlace: inLine, refusal };
  return refusal ? { ...work, phase: 'awaitingCapacity', refusal } : { ...work, phase: 'awaitingSlots' };
}

function addressFrom1(address: Fields): Fields {
  return { ...address, kind: KINDS_1[String(address.kind)] ?? address.kind };
}

function effectFrom1(effect: Fields): Fields {
  if (effect.do !== 'tell') return effect;
  const { to, message } = effect.letter as { to: Fields; message: Fields };
  const rate = message.type === 'join' && { maxPerSecond: LAUNCH_RATE_1 };
  const contents = { ...changed(message, 'run', runFrom1), ...rate };
  return {
    do: 'send',
    envelope: { to: addressFrom1(to), message: renamed(contents, { line: 'launchQueue' }) },
  };
}
