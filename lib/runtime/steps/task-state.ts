import type { Services } from '../core/commit';
import { partsOf, startingWith, taskStateKey, taskStateOf } from '../store/keys';
import { pagesOf } from '../store/paging';
import { rowItem, valueIn } from '../store/stored';
import { optional, question, text } from './question';
import { readText, type StoredText, storeText } from './texts';

/** Text that one instance keeps for its own later tries, such as the id of a job that it started. */
export function taskStateQuestions({ ports: { store } }: Services) {
  return {
    taskState: question({ key: text }, async ({ attempt }, { key }) => {
      const row = await store.get(taskStateKey(attempt, key));
      return row && readText(store, attempt, valueIn<StoredText>(row));
    }),

    /** No value deletes it. */
    setTaskState: question({ key: text, value: optional(text) }, async ({ attempt }, { key, value }) => {
      if (value === undefined) await store.delete(taskStateKey(attempt, key));
      else await store.overwrite(rowItem(taskStateKey(attempt, key), await storeText(store, attempt, value)));
    }),

    clearTaskState: question({}, async ({ attempt }) => {
      const range = { ...startingWith(taskStateOf(attempt.instance)), limit: 100 };
      for await (const { items } of pagesOf((after) => store.list(partsOf(attempt), { ...range, after })))
        await Promise.all(items.map((row) => store.delete(row)));
    }),
  };
}
