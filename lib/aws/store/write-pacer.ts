import { LRUCache } from 'lru-cache';
import type { Clock, Key } from '../../runtime/ports';
import { nameOf } from '../../runtime/store/keys';
import { SECOND } from '../../spec/time';

/** DynamoDB gives a key 1,000 write units a second, and by default five schedulers may share it. */
const UNITS_A_SECOND = 200;
const UNIT_BYTES = 1024;

/**
 * Keeps a process to its share of the writes to one item. Only a large item that keeps changing comes near that, such as
 * a pool with thousands of holders. Its changes then gather into fewer writes, where a throttled write would only wait.
 */
export class WritePacer {
  /** By key, when the units that have been used will have been earned back. */
  private readonly repaidAt = new LRUCache<string, number>({ max: 100 });

  constructor(private readonly clock: Clock) {}

  /** Counts a write, which is charged for even if its condition failed, and waits off any that is over a second's worth. */
  async after(key: Key, bytes: number): Promise<void> {
    if (bytes <= UNIT_BYTES) return;
    const [name, now] = [nameOf(key), this.clock.now()];
    const costMs = (Math.ceil(bytes / UNIT_BYTES) * SECOND) / UNITS_A_SECOND;
    const repaidAt = Math.max(now, this.repaidAt.get(name) ?? 0) + costMs;
    this.repaidAt.set(name, repaidAt);
    if (repaidAt - now > SECOND) await this.clock.sleep(repaidAt - now - SECOND);
  }
}
