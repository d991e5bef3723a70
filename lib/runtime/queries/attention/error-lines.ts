import { stripVTControlCharacters } from 'node:util';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import type { AttemptId } from '../../../engine/launch';
import type { Instant } from '../../../spec/dag';
import { HOUR, MINUTE, SECOND } from '../../../spec/time';
import type { Services } from '../../core/commit';
import { readLog } from '../../core/read-log';

// A line is read from the log when someone asks, and is never stored, because a log on AWS can hold a secret.

/** CloudWatch allows an account only a few reads a second, and running tasks need them for their outputs. */
const LOGS_READ = 30;
const READS_AT_ONCE = 3;
const PATIENCE_MS = 2 * SECOND;
const LINES_SEARCHED = 30;
const LINE_LENGTH = 300;
/** Until this long after an attempt has ended, its last lines may still be on their way. */
const SETTLING_MS = 3 * MINUTE;

const LEADING_TIME = /^\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z-]+\]?\s/;
const ERROR_WORDS = /error|exception|fatal|panic|fail|denied|refused|not found|no such|cannot|could not|timed out/i;

export interface ErrorLine {
  readonly text: string;
  /** It names an error, and says enough that another task which prints it has the same trouble. */
  readonly isSpecific: boolean;
}

/** The last line that names an error, or else the last line. Indented lines are a stack's frames, and name none. */
function errorLineIn(texts: readonly string[]): ErrorLine | undefined {
  const lines = texts
    .map((text) => stripVTControlCharacters(text.slice(0, 4 * LINE_LENGTH)).trimEnd())
    .map((text) => text.slice(text.lastIndexOf('\r') + 1).slice(0, LINE_LENGTH))
    .filter(Boolean);
  const error = lines.findLast((line) => /^\S/.test(line) && ERROR_WORDS.test(line));
  const text = (error ?? lines.at(-1))?.replace(LEADING_TIME, '').trim().toWellFormed();
  return text ? { text, isSpecific: error !== undefined && text.split(/\s+/).length > 2 } : undefined;
}

interface FailedAttempt {
  readonly id: AttemptId;
  readonly endedAt: Instant;
}

/** What a log was found to hold. An empty log has no line. */
export interface Reading {
  readonly line?: ErrorLine;
}

const keyOf = (attempt: FailedAttempt): string => JSON.stringify(attempt);

/** Finds what failed attempts printed about their errors. It remembers them, since a console asks every few seconds. */
export class ErrorLines {
  private readonly known = new LRUCache<string, { reading?: Reading; until: Instant }>({ max: 1000 });

  constructor(private readonly services: Services) {}

  /** Reads a few more of these attempts' logs, in order, and gives nothing for those that are still unread. */
  async of(attempts: readonly FailedAttempt[]): Promise<(Reading | undefined)[]> {
    const now = this.services.ports.clock.now();
    const dueAt = (attempt: FailedAttempt) => this.known.get(keyOf(attempt))?.until ?? 0;
    const wanted = attempts
      .map((attempt) => ({ attempt, due: dueAt(attempt) }))
      .filter(({ due }) => due <= now)
      .sort((a, b) => a.due - b.due)
      .slice(0, LOGS_READ);
    const signal = AbortSignal.timeout(PATIENCE_MS);
    await pMap(wanted, ({ attempt }) => (signal.aborted ? undefined : this.refresh(attempt)), {
      concurrency: READS_AT_ONCE,
      signal,
    }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    return attempts.map((attempt) => this.known.get(keyOf(attempt))?.reading);
  }

  private async refresh(attempt: FailedAttempt): Promise<void> {
    const { clock, log } = this.services.ports;
    const key = keyOf(attempt);
    const now = clock.now();
    const soon = now + 30 * SECOND;
    const settledAt = attempt.endedAt + SETTLING_MS;
    try {
      const { lines } = await readLog(this.services, attempt.id, { limit: LINES_SEARCHED });
      const line = errorLineIn(lines.map(({ text }) => text));
      const again = line?.isSpecific ? settledAt : soon;
      this.known.set(key, { reading: { line }, until: now < settledAt ? again : now + 24 * HOUR });
    } catch (error) {
      log('warn', "A failed task's log could not be read", { ...attempt.id, error: String(error) });
      this.known.set(key, { ...this.known.get(key), until: soon });
    }
  }
}
