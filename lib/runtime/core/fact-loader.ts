import { LRUCache } from 'lru-cache';
import type { AttemptRecord } from '../../engine/attempt/record';
import { outputOfAttempt } from '../../engine/attempt/waiting';
import type { Address } from '../../engine/decision';
import {
  type FactName,
  type Facts,
  type GetFact,
  type Memory,
  MissingFacts,
  type Question,
  RUNS_AFTER,
} from '../../engine/facts';
import { logicalDateOf } from '../../engine/run-id';
import { SPEC_FORMAT } from '../../spec/dag';
import type { DagVersion } from '../../spec/deploy/manifest';
import { LIMITS } from '../../spec/limits';
import { upgradeVersion } from '../../spec/upgrade';
import type { JsonObject } from '../../spec/values/json';
import type { Item, Key, Ports, Range } from '../ports';
import { readPartitions, readSubscriptions } from '../store/intervals';
import {
  assetPartition,
  keyOf,
  LINKS,
  paramsKey,
  poolPartition,
  runOrder,
  runsOf,
  startingWith,
  stepsKey,
  VARIABLES,
  versionBlob,
  WAITERS,
} from '../store/keys';
import { allItems, pagesOf } from '../store/paging';
import { findPreviousSuccess } from '../store/previous-success';
import { MACHINES, recordIn, recordsIn, valueIn } from '../store/stored';
import { type Items, isSameItem } from './items';

const FRONT_OF_QUEUE = 25;
/** Nothing depends on whether these are read before or after a record. */
const UNCHANGING: readonly FactName[] = ['version', 'params', 'output', 'largeOutput'];
const ROW_FACTS: readonly FactName[] = ['waiters', 'links', 'steps'];
/** As JSON text. Parsed, it takes some four times as much. */
const CACHE_BYTES = 24 * 1024 * 1024;
const ATTEMPTS_AT_ONCE = 300;

interface Guess {
  readonly key: Key;
  readonly item: Item | undefined;
}

/** Loads the facts that decisions and queries ask for. Those that never change are kept in memory. */
export class FactLoader {
  private readonly kept = new LRUCache<string, object>({ maxSize: CACHE_BYTES });
  private readonly loading = new Map<string, Promise<unknown>>();
  private readonly memory: Memory = {
    get: (key) => this.kept.get(factKey('memory', key)),
    set: (key, value, bytes) => void this.keep(factKey('memory', key), value, bytes),
  };

  constructor(
    private readonly ports: Pick<Ports, 'store' | 'blobs' | 'runners'>,
    private readonly items: Items,
  ) {
    // If the first attempt had to wait for these, those that started with it would overtake it.
    for (const [tag, { traits }] of Object.entries(ports.runners)) this.keep(factKey('runner', tag), traits);
  }

  /**
   * Runs a pure function, loading what it needs and running it again until it has everything. A record that this
   * process has seen before is given as it was then, and is read afterwards. So several take one call between them,
   * and the function runs again only if one has changed.
   */
  async withFacts<T>(
    work: (fact: GetFact) => T,
    loaded = new Map<string, unknown>(),
    beforeRows?: () => Promise<void>,
  ): Promise<T> {
    const guesses = new Map<string, Guess>();
    const fact: GetFact = (name, about) => {
      if (name === 'memory') return this.memory;
      const key = factKey(name, about);
      const answer = loaded.has(key) ? loaded.get(key) : this.kept.get(key);
      if (answer !== undefined || loaded.has(key)) return answer as Facts[typeof name]['answer'];
      const question = { name, about } as Question;
      const guess = guesses.get(key) ?? this.guess(question);
      if (!guess) throw new MissingFacts([question]);
      guesses.set(key, guess);
      return recordIn(guess.item) as Facts[typeof name]['answer'];
    };
    for (;;) {
      guesses.clear();
      let result: T;
      try {
        result = work(fact);
      } catch (thrown) {
        const missing = thrown instanceof MissingFacts ? thrown.questions : undefined;
        if (guesses.size > 0) {
          // What a wrong guess asks for may not exist. If it is really needed, it is asked for again.
          const early = (missing ?? []).filter((question) => UNCHANGING.includes(question.name) || recordKey(question));
          await Promise.all([this.confirm(guesses, loaded), this.load(early, loaded).catch(() => undefined)]);
          continue;
        }
        if (!missing) throw thrown;
        if (missing.some(({ name }) => ROW_FACTS.includes(name))) await beforeRows?.();
        await this.load(missing, loaded);
        continue;
      }
      if (guesses.size === 0 || (await this.confirm(guesses, loaded))) return result;
    }
  }

  keepVersion(hash: string, version: DagVersion, bytes: number): void {
    this.kept.set(factKey('version', hash), version, { size: bytes });
  }

  private guess(question: Question): Guess | undefined {
    const key = recordKey(question);
    const seen = key && this.items.lastSeen(key);
    return seen && { key, item: seen.item };
  }

  /** Loads the records that were guessed, and says whether every guess was right. */
  private async confirm(guesses: ReadonlyMap<string, Guess>, loaded: Map<string, unknown>): Promise<boolean> {
    const checks = [...guesses].map(async ([name, guess]) => {
      const item = await this.items.read(guess.key);
      loaded.set(name, recordIn(item));
      return isSameItem(item, guess.item);
    });
    return (await Promise.all(checks)).every(Boolean);
  }

  private async load(questions: readonly Question[], loaded: Map<string, unknown>): Promise<void> {
    const distinct = new Map(questions.map((question) => [factKey(question.name, question.about), question]));
    // A map's outputs and errors come by the thousand, so they are read together.
    const attempts = [...distinct].flatMap(([key, question]) => {
      if (question.name !== 'output' && question.name !== 'attempt') return [];
      return [{ key, name: question.name, id: question.name === 'output' ? question.about.attempt : question.about }];
    });
    let bytes = 0;
    // Whoever wants more than the limit will have given up by then, or else asks again.
    for (let from = 0; from < attempts.length && bytes <= LIMITS.resolvedBytes; from += ATTEMPTS_AT_ONCE) {
      const wave = attempts.slice(from, from + ATTEMPTS_AT_ONCE);
      const items = await this.ports.store.getMany(wave.map(({ id }) => keyOf({ kind: 'attempt', id })));
      for (const [at, { key, name }] of wave.entries()) {
        const record = recordIn<'attempt'>(items[at]);
        const output = name === 'output' ? outputFact(record) : undefined;
        loaded.set(key, output ?? record);
        if (output && record?.ending) this.keep(key, output, output.key ? 0 : output.bytes);
        bytes += output?.bytes ?? 0;
      }
    }
    const others = [...distinct].filter(([, { name }]) => name !== 'output' && name !== 'attempt');
    await Promise.all(others.map(async ([key, question]) => loaded.set(key, await this.loadOne(key, question))));
  }

  private async loadOne(key: string, question: Question): Promise<unknown> {
    const { store } = this.ports;
    switch (question.name) {
      case 'version':
        return this.once(key, () => this.fetchVersion(question.about));
      case 'largeOutput':
        return this.once(key, () => this.fetchOutput(key, question.about));
      case 'runner':
        return this.keep(key, this.ports.runners[question.about].traits);
      case 'params': {
        const row = await store.get(paramsKey(question.about.run, question.about.hash));
        if (!row) throw new Error(`The parameters of run ${JSON.stringify(question.about.run)} are missing.`);
        return this.keep(key, valueIn<JsonObject>(row));
      }
      case 'variable': {
        const row = await store.get({ partition: VARIABLES, sort: question.about });
        return row && valueIn(row);
      }
      case 'runBefore': {
        const after = runOrder(logicalDateOf(question.about.runId) ?? 0);
        const { items } = await this.read(runsOf(question.about.dagId), { after, reverse: true, limit: 1 });
        return recordIn<'run'>(items[0]);
      }
      case 'runsAfter': {
        const from = runOrder((logicalDateOf(question.about.runId) ?? 0) + 1);
        return recordsIn<'run'>((await this.read(runsOf(question.about.dagId), { from, limit: RUNS_AFTER })).items);
      }
      case 'previousSuccess':
        return findPreviousSuccess(store, question.about, (hash) =>
          this.withFacts((fact) => fact('version', hash).spec),
        );
      case 'partitions':
        return readPartitions(store, question.about);
      case 'subscriptions':
        return readSubscriptions(store, question.about);
      case 'steps': {
        const row = await store.get(stepsKey(question.about.repairId, question.about.page));
        return row && valueIn(row);
      }
      case 'runsBetween': {
        const { dagId, from, to } = question.about;
        const range = { from: runOrder(from), to: runOrder(to + 1), limit: 1000 };
        return recordsIn<'run'>(await allItems(store, runsOf(dagId), range));
      }
      case 'runsAt': {
        const range = { ...startingWith(runOrder(question.about.logicalDate)), reverse: true, limit: 100 };
        const { items } = await this.read(runsOf(question.about.dagId), range);
        return recordsIn<'run'>(items);
      }
      case 'links': {
        const { asset, after } = question.about;
        const { values: links, more } = await this.rows(assetPartition(asset), LINKS, after);
        return { links, more };
      }
      case 'waiters': {
        const { values: waiters, more } = await this.rows(poolPartition(question.about), WAITERS);
        return { waiters, more };
      }
      case 'output':
      case 'memory':
        throw new Error(`The fact "${question.name}" is not loaded by itself.`);
      default:
        return recordIn(await this.items.read(keyOf({ kind: question.name, id: question.about } as Address)));
    }
  }

  private async rows(partition: string, prefix: string, after?: string) {
    const range = { ...startingWith(prefix), after: after && prefix + after, limit: FRONT_OF_QUEUE };
    const { items, more } = await this.read(partition, range);
    return { values: items.map(valueIn), more };
  }

  /** The first page that has anything in it. */
  private async read(partition: string, range: Range): Promise<{ items: readonly Item[]; more: boolean }> {
    const pages = pagesOf((after = range.after) => this.ports.store.list(partition, { ...range, after }));
    for await (const { items, next } of pages) if (items.length > 0) return { items, more: next !== undefined };
    return { items: [], more: false };
  }

  /** Those that want one blob at the same time, as a map's items do, share one read of it. */
  private once(key: string, fetch: () => Promise<unknown>): Promise<unknown> {
    const pending = this.loading.get(key) ?? fetch().finally(() => this.loading.delete(key));
    this.loading.set(key, pending);
    return pending;
  }

  private async fetchOutput(key: string, blob: string): Promise<Facts['largeOutput']['answer']> {
    const text = await this.ports.blobs.get(blob);
    if (text === undefined) throw new Error(`The output ${blob} is missing from storage.`);
    return this.keep(key, { value: JSON.parse(text) }, text.length);
  }

  private async fetchVersion(hash: string): Promise<DagVersion> {
    const text = await this.ports.blobs.get(versionBlob(hash));
    if (text === undefined) throw new Error(`DAG version ${hash} is missing from storage.`);
    const version = JSON.parse(text) as DagVersion;
    if (version.format > SPEC_FORMAT)
      throw new Error(
        `DAG version ${hash} has format ${version.format}, and this Leeward reads up to ${SPEC_FORMAT}. Upgrade Leeward.`,
      );
    const upgraded = upgradeVersion(version);
    this.keepVersion(hash, upgraded, text.length);
    return upgraded;
  }

  private keep<T extends object>(key: string, answer: T, bytes = JSON.stringify(answer).length): T {
    this.kept.set(key, answer, { size: key.length + bytes + 200 });
    return answer;
  }
}

/** Where a fact is, if it is one record. Attempts are left out, since they are read by the thousand. */
function recordKey({ name, about }: Question): Key | undefined {
  return name !== 'attempt' && Object.hasOwn(MACHINES, name) ? keyOf({ kind: name, id: about } as Address) : undefined;
}

function outputFact(record: AttemptRecord | undefined): Facts['output']['answer'] {
  if (record?.largeOutput) return record.largeOutput;
  const value = record && outputOfAttempt(record);
  return { value, bytes: Buffer.byteLength(JSON.stringify(value) ?? '') };
}

function factKey(name: FactName, about: unknown): string {
  return `${name} ${typeof about === 'string' ? about : JSON.stringify(about)}`;
}

/** Drops what has been read of rows, once more have been written. */
export function forgetRows(loaded: Map<string, unknown>): void {
  for (const key of loaded.keys()) if (ROW_FACTS.some((name) => key.startsWith(`${name} `))) loaded.delete(key);
}
