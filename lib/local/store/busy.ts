const PATIENCE_MS = 30_000;
const SHORTEST_WAIT_MS = 0.02;
const LONGEST_WAIT_MS = 20;
const neverNotified = new Int32Array(new SharedArrayBuffer(4));

export function isLocked(error: unknown): boolean {
  return (error as { code?: string }).code?.startsWith('SQLITE_BUSY') === true;
}

/**
 * Repeats a call to SQLite while another process has the lock. SQLite's own wait sleeps for a millisecond at first,
 * which is ten times as long as a write takes, and it does not cover the switch to a write-ahead log.
 */
export function whenUnlocked<T>(call: () => T): T {
  for (let waited = 0; ; ) {
    try {
      return call();
    } catch (error) {
      if (waited > PATIENCE_MS || !isLocked(error)) throw error;
    }
    const wait = Math.min(SHORTEST_WAIT_MS + waited / 2, LONGEST_WAIT_MS);
    Atomics.wait(neverNotified, 0, 0, wait);
    waited += wait;
  }
}
