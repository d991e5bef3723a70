import type { UsedUpdate } from '../../engine/data/updates';
import { Refusal } from '../../spec/errors';
import type { Services } from '../core/commit';
import type { Store } from '../ports';
import { assetExtraKey } from '../store/keys';
import { readRecord, rowItem, valueIn } from '../store/stored';
import { type Asker, optional, question, text } from './question';
import { checkSize } from './texts';

/** A run's updates all travel in one reply. */
const EXTRA_BYTES = 16 * 1024;

/** Updates as a step sees them, each with the JSON text that its writer attached. */
export async function describeUpdates(store: Store, updates: readonly UsedUpdate[]) {
  const keys = updates.map(({ asset, by }) =>
    typeof by === 'string' ? undefined : assetExtraKey(by.run, by.task, asset),
  );
  const distinct = new Map(keys.flatMap((key) => (key ? [[key.partition + key.sort, key]] : [])));
  const rows = distinct.size > 0 ? await store.getMany([...distinct.values()]) : [];
  const extras = new Map(rows.flatMap((row) => (row ? [[row.partition + row.sort, valueIn<string>(row)]] : [])));
  return updates.map(({ asset, at, by }, index) => {
    const key = keys[index];
    return {
      asset,
      at,
      ...(typeof by === 'object' && { ...by.run, task: by.task }),
      extra: key && extras.get(key.partition + key.sort),
    };
  });
}

/** Gives the asset back, if the asker's task reads or writes it. */
export function checkAsset({ instance }: Asker, asset: string): string {
  const { reads = [], writes = [] } = instance.node.spec;
  if (reads.includes(asset) || writes.includes(asset)) return asset;
  throw new Refusal('forbidden', `This task does not use asset "${asset.slice(0, 300)}". Add it to its inlets.`);
}

export function assetQuestions({ ports: { store } }: Services) {
  return {
    /** The updates that an asset's record keeps, latest first. */
    assetUpdates: question({ asset: text }, async (asker, { asset }) => {
      const { count = 0, updates = [] } = (await readRecord(store, 'asset', checkAsset(asker, asset))) ?? {};
      const described = await describeUpdates(
        store,
        updates.map((update) => ({ ...update, asset })),
      );
      return described.map((update, index) => ({ ...update, number: count - index }));
    }),

    /** Attaches text to the update that the asker's success will make. With none, it drops an earlier try's. */
    setAssetExtra: question({ asset: text, value: optional(text) }, async (asker, { asset, value }) => {
      const key = assetExtraKey(asker.record.id, asker.instance.node.spec.id, checkAsset(asker, asset));
      if (value === undefined) return void (await store.delete(key));
      checkSize(value, EXTRA_BYTES);
      await store.overwrite(rowItem(key, value));
    }),
  };
}
