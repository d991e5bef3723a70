import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { openRun, outputOf } from '../../engine/run/run-scope';
import type { Instance } from '../../engine/run/states/instance';
import { isSettled } from '../../engine/run/states/instance-status';
import { hashOf } from '../../spec/hash';
import { LIMITS } from '../../spec/limits';
import { isObject } from '../../spec/values/json';
import type { Services } from '../core/commit';
import { partsOf, startingWith, xcomKey, xcomsOf } from '../store/keys';
import { pagesOf } from '../store/paging';
import { rowItem, valueIn } from '../store/stored';
import { integer, optional, question, type RunStates, text } from './question';
import { checkEarlierXComs, instanceAt, instancesOf, RUN, reachRun } from './reach';
import { readText, type StoredText, storeText } from './texts';

const CACHE_BYTES = 8 * 1024 * 1024;
const READS_AT_ONCE = 16;

/**
 * Airflow's XComs: values that a task pushes by key while it runs, and which outlast its failure. Each is JSON text, which
 * Leeward never parses. A row belongs to one try, and only an instance's latest try is read, so a retry starts with none.
 */
export function xcomQuestions(services: Services) {
  const { store } = services.ports;
  /** Every item of a map may list the map before it. A list cannot change once its tries have ended. */
  const lists = new LRUCache<string, StoredText[]>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (list) => list.reduce((sum, value) => sum + 100 + ('text' in value ? value.bytes : 0), 100),
  });

  /** Where an instance's value is. One that its trigger rule has since passed over has none. */
  function keyOf({ record, states }: RunStates, instance: Instance, key: string) {
    const { tries, by } = states.get(instance);
    return xcomKey(record.id, instance.node.spec.id, key, instance.indices, by === 'rule' ? 0 : tries);
  }

  /** A trigger task runs no code, so what Airflow's would have pushed comes from its output. */
  async function triggeredRunId(run: RunStates, instance: Instance, key: string): Promise<StoredText | undefined> {
    if (key !== 'trigger_run_id' || run.states.get(instance).state !== 'success' || run.states.get(instance).by)
      return undefined;
    const output = await services.factLoader.withFacts((fact) => outputOf(openRun(run.record, fact), instance));
    const value = JSON.stringify(isObject(output) ? output.runId : null);
    return { text: value, bytes: value.length };
  }

  async function valueAt(run: RunStates, instance: Instance, key: string): Promise<StoredText | undefined> {
    // A trigger whose values a step works out first is a group, with the trigger's output.
    const { spec } = instance.node;
    if (spec.type === 'trigger' || (spec.type === 'group' && spec.output)) return triggeredRunId(run, instance, key);
    const row = await store.get(keyOf(run, instance, key));
    return row && valueIn<StoredText>(row);
  }

  /** The values of those of a task's instances that have one, in order. */
  async function valuesOf(
    run: RunStates,
    task: string,
    key: string,
  ): Promise<{ values: StoredText[]; settled: boolean }> {
    const node = run.states.graph.byId.get(task);
    const instances = node ? instancesOf(run.states, node) : [];
    const settled = instances.every((instance) => isSettled(run.states.get(instance)));
    if (instances.length < 2 || node?.spec.type === 'trigger') {
      const values = await pMap(instances, (instance) => valueAt(run, instance, key), { concurrency: READS_AT_ONCE });
      return { values: values.filter((value) => value !== undefined), settled };
    }
    const [partition, prefix] = [partsOf(run.record.id), xcomsOf(task, key)];
    const wanted = instances.map((instance) => keyOf(run, instance, key).sort);
    const name = hashOf([partition, run.record.createdAt, wanted].join());
    const known = settled && lists.get(name);
    if (known) return { values: known, settled };
    const rows = new Map<string, StoredText>();
    for await (const { items } of pagesOf((after) =>
      store.list(partition, { ...startingWith(prefix), after, limit: 1000 }),
    ))
      for (const row of items) rows.set(row.sort, valueIn(row));
    const values = wanted.flatMap((sort) => rows.get(sort) ?? []);
    if (settled) lists.set(name, values);
    return { values, settled };
  }

  return {
    /** A task sets only its own. No value deletes it. */
    setXCom: question({ key: text, value: optional(text) }, async (asker, { key, value }) => {
      const { record, instance, attempt } = asker;
      const row = xcomKey(record.id, instance.node.spec.id, key, instance.indices, attempt.tryNumber);
      if (value === undefined) await store.delete(row);
      else await store.overwrite(rowItem(row, await storeText(store, record.id, value)));
    }),

    /** Lets a search of earlier runs fail on a DAG's first run, and not only once there is a run to refuse. */
    checkEarlierXComs: question({}, async (asker) => checkEarlierXComs(asker)),

    xcom: question({ ...RUN, task: text, key: text, mapIndex: integer }, async (asker, asked) => {
      const run = await reachRun(services, asker, asked, 'xcoms');
      const instance = instanceAt(run.states, asked.task, asked.mapIndex);
      const value = instance && (await valueAt(run, instance, asked.key));
      return value && readText(store, run.record.id, value);
    }),

    /** Up to `limit` values from `offset`, or as many as fit in a reply. If `settled`, asking again gives the same. */
    xcoms: question({ ...RUN, task: text, key: text, offset: integer, limit: integer }, async (asker, asked) => {
      const run = await reachRun(services, asker, asked, 'xcoms');
      const { values, settled } = await valuesOf(run, asked.task, asked.key);
      let bytes = 0;
      const page = values.slice(asked.offset, asked.offset + asked.limit).filter((value) => {
        bytes += value.bytes;
        return bytes <= LIMITS.agentOutputBytes;
      });
      const texts = await pMap(page, (value) => readText(store, run.record.id, value), { concurrency: READS_AT_ONCE });
      return { count: values.length, values: texts, settled };
    }),
  };
}
