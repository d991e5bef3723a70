import type { Decision } from '../../engine/decision';
import type { Ports } from '../ports';
import { blobKey, nameOf, rowKey } from '../store/keys';
import { rowItem } from '../store/stored';

/** Writes the rows and blobs that a batch's decisions count on, together, before its record is written. */
export class RowWriter {
  private readonly writes: Promise<unknown>[] = [];
  /** What never changes is not written again after a conflict, or a busy record would never be won. */
  private readonly begun = new Set<string>();

  constructor(private readonly ports: Pick<Ports, 'store' | 'blobs'>) {}

  /** Says whether the decision had any. */
  begin({ rows = [], blobs = [] }: Decision<unknown>): boolean {
    for (const row of rows) {
      const key = rowKey(row);
      this.write(row.kind === 'link' ? undefined : nameOf(key), () =>
        this.ports.store.overwrite(rowItem(key, row.value)),
      );
    }
    for (const { key, text, run } of blobs) {
      this.write(key, async () => {
        // Its run learns of it first, so that it is deleted even if no record ever names it.
        if (run) await this.ports.store.overwrite(rowItem(blobKey(run, key), key));
        await this.ports.blobs.put(key, text);
      });
    }
    return rows.length + blobs.length > 0;
  }

  /** Fails, now and whenever it is called again, if any write did. */
  async finish(): Promise<void> {
    if (this.writes.length > 0) await Promise.all(this.writes);
  }

  private write(name: string | undefined, start: () => Promise<unknown>): void {
    if (name !== undefined && this.begun.has(name)) return;
    if (name !== undefined) this.begun.add(name);
    const write = start();
    // `finish` reports it, and may not be reached until after it has failed.
    write.catch(() => undefined);
    this.writes.push(write);
  }
}
