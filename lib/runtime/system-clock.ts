import { randomFillSync } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Clock } from './ports';

const ENTROPY_BYTES = 16;
/** Every decision takes some, and to ask the system each time costs more than many decisions do. */
const pool = Buffer.alloc(256 * ENTROPY_BYTES);
let used = pool.length;

function entropy(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += ENTROPY_BYTES;
  return pool.toString('hex', used - ENTROPY_BYTES, used);
}

export const systemClock: Clock = {
  now: () => Date.now(),
  entropy,
  sleep: (milliseconds) => setTimeout(milliseconds),
};
