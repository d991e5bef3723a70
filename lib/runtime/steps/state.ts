import { hashOf } from '../../spec/hash';
import { LIMITS } from '../../spec/limits';
import type { Services } from '../core/commit';
import type { Key } from '../ports';
import { assetStateOf, startingWith, taskStateOf } from '../store/keys';
import { pagesOf } from '../store/paging';
import { rowItem, valueIn } from '../store/stored';
import { checkAsset } from './assets';
import { type Asker, optional, question, text } from './question';
import { checkSize } from './texts';

const OWNER = { asset: optional(text) };

/** What the keys of an owner's rows start with. */
function prefixOf(asker: Asker, asset: string | undefined): Key {
  return asset === undefined ? taskStateOf(asker.attempt) : assetStateOf(checkAsset(asker, asset));
}

function keyOf(asker: Asker, { asset, key }: { asset?: string; key: string }): Key {
  const { partition, sort } = prefixOf(asker, asset);
  return { partition, sort: sort + hashOf(key) };
}

/**
 * Text that outlasts a try. It is the instance's own, such as the id of a job that it started, or that of an asset
 * which it reads or writes, such as a watermark.
 */
export function stateQuestions({ ports: { store } }: Services) {
  return {
    state: question({ ...OWNER, key: text }, async (asker, asked) => {
      const row = await store.get(keyOf(asker, asked));
      return row && valueIn<string>(row);
    }),

    /** No value deletes it. */
    setState: question({ ...OWNER, key: text, value: optional(text) }, async (asker, { value, ...asked }) => {
      if (value === undefined) return void (await store.delete(keyOf(asker, asked)));
      checkSize(value, LIMITS.variableBytes);
      await store.overwrite(rowItem(keyOf(asker, asked), value));
    }),

    clearState: question(OWNER, async (asker, { asset }) => {
      const { partition, sort } = prefixOf(asker, asset);
      for await (const { items } of pagesOf((after) =>
        store.list(partition, { ...startingWith(sort), after, limit: 100 }),
      ))
        await Promise.all(items.map((row) => store.delete(row)));
    }),
  };
}
