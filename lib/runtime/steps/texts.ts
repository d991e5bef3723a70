import type { RunId } from '../../engine/launch';
import { Refusal } from '../../spec/errors';
import { hashOf } from '../../spec/hash';
import { LIMITS } from '../../spec/limits';
import type { Key, Store } from '../ports';
import { textPartKey } from '../store/keys';
import { rowItem, valueIn } from '../store/stored';

/** A row holds short text itself, so that listing many rows stays cheap. */
const SHORT = 2_000;
/** In characters, so that a part fits in a row whatever they are. */
const PART = 100_000;

/** Text that a step has stored. Long text is in rows of its own, which are deleted with the run. */
export type StoredText = { readonly bytes: number } & (
  | { readonly text: string }
  | { readonly hash: string; readonly parts: number }
);

/** Gives its size in a question or a reply. */
export function checkSize(text: string, limit: number): number {
  const bytes = Buffer.byteLength(JSON.stringify(text));
  if (bytes <= limit) return bytes;
  throw new Refusal(
    'invalid',
    `The value has ${bytes} bytes, and the limit is ${limit}. Put large data in storage, and pass its address.`,
  );
}

export async function storeText(store: Store, run: RunId, text: string): Promise<StoredText> {
  const bytes = checkSize(text, LIMITS.agentOutputBytes);
  if (text.length <= SHORT) return { bytes, text };
  const stored = { bytes, hash: hashOf(text), parts: Math.ceil(text.length / PART) };
  await Promise.all(
    keysOf(run, stored).map((key, at) => store.overwrite(rowItem(key, text.slice(at * PART, (at + 1) * PART)))),
  );
  return stored;
}

export async function readText(store: Store, run: RunId, stored: StoredText): Promise<string> {
  if ('text' in stored) return stored.text;
  const rows = await store.getMany(keysOf(run, stored));
  return rows
    .map((row) => {
      if (!row) throw new Refusal('not_found', `Run "${run.runId}" is being deleted.`);
      return valueIn<string>(row);
    })
    .join('');
}

function keysOf(run: RunId, { hash, parts }: { hash: string; parts: number }): Key[] {
  return Array.from({ length: parts }, (_, part) => textPartKey(run, hash, part));
}
