import { hashOf } from '../../spec/hash';
import { iso } from '../../spec/time';
import type { Ports } from '../ports';

/**
 * The id for a backfill or a repair. With a key it is the same for a repeated request, even if the first broke off
 * before it could record that it was done. `isRepeat` means that the first had made it.
 */
export async function keyedId({ store, clock }: Ports, partition: string, key: string | undefined) {
  const suffix = (key === undefined ? clock.entropy() : hashOf(key)).slice(0, 10);
  // Ids sort by time, so a repeated request is found by its suffix among the latest.
  const latest = key === undefined ? [] : (await store.list(partition, { reverse: true, limit: 50 })).items;
  const repeated = latest.find(({ sort }) => sort.endsWith(suffix))?.sort;
  const time = iso(clock.now()).slice(0, key === undefined ? 19 : 13);
  return { id: repeated ?? `${time.replace(/\D/g, '').padEnd(14, '0')}-${suffix}`, isRepeat: repeated !== undefined };
}
