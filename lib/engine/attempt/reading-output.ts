import { hashOf } from '../../spec/hash';
import { DAY, MINUTE, SECOND } from '../../spec/time';
import type { Context, Decision } from '../decision';
import { kindOf } from '../kinds/table';
import type { OutputSearch } from '../launch';
import { roughly } from '../wake-time';
import { end, failure, ownFailure } from './ending';
import { type Found, outputIn } from './output';
import type { Attempt, AttemptRecord, Draft } from './record';
import { containerRef, traitsOf, workOf } from './task';

const LOG_PATIENCE = DAY;
/** A larger output is a blob, since DynamoDB takes 400 KB in an item. */
const INLINE_BYTES = 200 * 1024;

function markerOf({ launch }: Attempt<'readingOutput'>): string {
  return launch.request.environment.LEEWARD_OUTPUT ?? '';
}

export function searchLog(record: Attempt<'readingOutput'>, { now, fact }: Context): Decision<AttemptRecord> {
  const container = containerRef(record, record.execution.handle, fact);
  return {
    record: { ...record, lookAt: roughly(now + traitsOf(record, fact).answerWaitMs) },
    effects: [{ do: 'findOutput', container, marker: markerOf(record), stoppedAt: record.exit.at }],
  };
}

export function onSearched(record: AttemptRecord, search: OutputSearch, context: Context): Decision<AttemptRecord> {
  if (record.phase !== 'readingOutput') return { record };
  const { now } = context;
  const found = outputIn(search, markerOf(record), workOf(record, context.fact));
  if (found) return onOutput(record, found, context);
  const waited = now - record.exit.at;
  if (waited > LOG_PATIENCE)
    return end(record, failure('output', 'It exited with code 0, but its log could not be read for a day.'), now);
  return { record: { ...record, lookAt: now + Math.round(Math.min(MINUTE, Math.max(2 * SECOND, waited / 5))) } };
}

export function onOutput(record: Draft, found: Found, context: Context): Decision<AttemptRecord> {
  if ('error' in found) return end(record, ownFailure('output', found.error, record, context), context.now);
  const text = JSON.stringify(found.value);
  const bytes = Buffer.byteLength(text);
  if (bytes <= INLINE_BYTES) return succeed({ ...record, output: found.value }, context);
  const key = `outputs/${hashOf(JSON.stringify([record.id, record.createdAt]) + text)}`;
  return { ...succeed({ ...record, largeOutput: { key, bytes } }, context), blobs: [{ key, text, run: record.id }] };
}

export function succeed(record: Draft, { now, fact }: Context): Decision<AttemptRecord> {
  const message = kindOf(workOf(record, fact)).succeeded;
  return end(record, { outcome: 'success', cause: 'exited', message }, now);
}
