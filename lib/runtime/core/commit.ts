import type { Address, Call, Effect, Envelope, Kind, Machine, Settings } from '../../engine/decision';
import { BrokenInvariant } from '../../engine/invariants';
import type { Instant } from '../../spec/dag';
import { merged } from '../../spec/merged';
import type { Clock, Item, Ports } from '../ports';
import { keyOf } from '../store/keys';
import { listingOf } from '../store/listings';
import { STORE_FORMAT } from '../store/migrations';
import { MACHINES, type OutboxEntry, type Records, type Stored, storedIn } from '../store/stored';
import { type FactLoader, forgetRows } from './fact-loader';
import type { Items, Seen } from './items';
import { isCall, isOutboxEffect, nextOutbox } from './outbox';
import { RowWriter } from './row-writer';
import { indexedTime, timerDelay } from './wake-index';

const MAX_CONFLICTS = 30;

export type Message = Envelope['message'];
export type AnyRecord = Records[Kind];

export interface Services {
  readonly ports: Ports;
  readonly items: Items;
  readonly factLoader: FactLoader;
  readonly settings: Settings;
}

/** All that one write to a record takes in. */
export interface Batch {
  readonly address: Address;
  readonly messages: readonly Message[];
  /** The ids of outbox entries that have been performed, and so can be removed. */
  readonly acknowledged: ReadonlySet<string>;
  /** It holds a wake-up from a timer or a sweep, which is the sign that an outbox may have been left unperformed. */
  readonly isWoken: boolean;
  /** The item as it has been at some time since the messages were sent, to spare a read. */
  readonly current?: Item;
}

export interface Committed {
  readonly item: Item | undefined;
  readonly record: AnyRecord | undefined;
  /** What the decision on a message threw. Such a message changed nothing. */
  readonly errors: ReadonlyMap<Message, unknown>;
  /** What the caller must now do: make these calls, perform these outbox entries, and set a timer if there is one. */
  readonly calls: readonly Call[];
  readonly entries: readonly OutboxEntry[];
  readonly timerMs: number | undefined;
  /** The batch held a wake-up, so some of the entries may have been tried before. */
  readonly isWoken: boolean;
  /** Another process wrote the record between this one's read and its write. */
  readonly wasContended?: boolean;
}

interface Decided extends Pick<Committed, 'record' | 'errors'> {
  readonly effects: readonly Effect[];
}

/**
 * Loads a record, decides on its messages, and stores the result with one conditional write.
 * If another process has written the record in the meantime, it starts again. It then asks for the batch anew, with
 * whatever has arrived since, so that a busy record gets fewer writes and not more.
 */
export async function commit(batch: Batch, services: Services, grown: () => Batch): Promise<Committed> {
  const committed = await decideAndWrite(batch, services, grown);
  // Such a record is no use as a guess, and an ended attempt can hold a sizeable output.
  if (committed.record && machineOf(batch.address).lasts?.(committed.record) === false)
    services.items.forget(keyOf(batch.address));
  return committed;
}

async function decideAndWrite(first: Batch, services: Services, grown: () => Batch): Promise<Committed> {
  let batch = first;
  const { items, ports } = services;
  const { clock } = ports;
  const key = keyOf(batch.address);
  const decideOn = async (loaded: Item | undefined, rows?: RowWriter): Promise<Committed> => {
    const now = clock.now();
    const decided = await decide(batch, loaded && storedIn(loaded).record, now, rows, services);
    return prepare(batch, loaded, decided, now, clock);
  };

  // Only a write shows that a guess was right. A decision that writes nothing, or throws, is made again after a read.
  const guess = batch.current ? undefined : guessAt(batch, items);
  const guessed = guess && (await decideOn(guess.item).catch(() => undefined));
  if (guessed?.item && guessed.item !== guess?.item && (await items.write(key, guess?.item, guessed.item)))
    return guessed;

  const rows = new RowWriter(ports);
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    if (conflicts > 1) await clock.sleep(pauseAfter(conflicts, clock));
    if (conflicts > 0 || guessed) batch = grown();
    const loaded = (conflicts === 0 && batch.current) || (await items.read(key));
    const committed = await decideOn(loaded, rows);
    if (committed.item === loaded || (await items.write(key, loaded, committed.item)))
      return conflicts > 0 ? { ...committed, wasContended: true } : committed;
  }
  throw new Error(`${key.partition} ${key.sort} was changed by others ${MAX_CONFLICTS} times in a row.`);
}

/** What the store most likely holds, if that is likely enough to try a write on. */
function guessAt({ address, messages: [first] }: Batch, items: Items): Seen | undefined {
  const machine = machineOf(address);
  const key = keyOf(address);
  const item = items.trusted(key);
  const record = item && storedIn(item).record;
  if (record && (machine.lasts?.(record) || (machine.comesInBursts && items.isJustSeen(key)))) return { item };
  return first && machine.creates?.(first) && !items.lastSeen(key)?.item ? { item: undefined } : undefined;
}

/**
 * Passes each message in turn to the record's machine. The rows that the decisions need are stored by the time it returns.
 * There is no `rows` for a record that is only guessed at. No condition guards a row or a logged error, so it throws instead.
 */
async function decide(
  { address, messages }: Batch,
  stored: AnyRecord | undefined,
  now: Instant,
  rows: RowWriter | undefined,
  { ports, factLoader, settings }: Services,
): Promise<Decided> {
  const facts = new Map<string, unknown>();
  const errors = new Map<Message, unknown>();
  const effects: Effect[] = [];
  let record = stored;
  for (const message of messages) {
    const entropy = ports.clock.entropy();
    try {
      const decision = await factLoader.withFacts(
        (fact) => machineOf(address).decide(address.id, record, message, { now, entropy, settings, fact }),
        facts,
        async () => rows?.finish(),
      );
      record = decision.record;
      effects.push(...(decision.effects ?? []));
      if (!rows && (decision.rows?.length || decision.blobs?.length)) throw new Error('A guess cannot store rows.');
      if (rows?.begin(decision)) forgetRows(facts);
    } catch (error) {
      if (!rows) throw error;
      if (error instanceof BrokenInvariant)
        ports.log('error', 'A write was refused', { ...address, error: error.message });
      // A wake-up that failed must stay in the wake index or the outbox, so nothing of this batch is written.
      if (message.type === 'wake') throw error;
      errors.set(message, error);
    }
  }
  await rows?.finish();
  return { record, effects, errors };
}

/** Works out the item to store. That is `loaded` itself if nothing has changed, and undefined if nothing is left. */
function prepare(batch: Batch, loaded: Item | undefined, decided: Decided, now: Instant, clock: Clock): Committed {
  const { address, acknowledged, isWoken } = batch;
  const { record, effects, errors } = decided;
  const before = loaded ? storedIn(loaded) : { record: undefined, outbox: [] };
  const isOverdue = isWoken && (loaded?.wakeAt ?? Infinity) <= now;
  const { outbox, added } = nextOutbox(before.outbox, {
    acknowledged,
    effects: effects.filter(isOutboxEffect),
    isOverdue,
    idPrefix: clock.entropy().slice(0, 8),
  });
  const wanted = record && machineOf(address).wakeAt(record);
  const wantedBefore = before.record && machineOf(address).wakeAt(before.record);

  let item = loaded;
  if (!record && outbox.length === 0) item = undefined;
  else if (record !== before.record || outbox !== before.outbox || isOverdue) {
    const body: Stored = { format: STORE_FORMAT, address, record, outbox };
    const wakeAt = indexedTime({ indexed: loaded?.wakeAt, outbox: before.outbox }, { wanted, outbox }, now);
    item = merged(keyOf(address), { revision: (loaded?.revision ?? 0) + 1, body, wakeAt, ...listingOf(body) });
  }

  const hasMoved = wanted !== wantedBefore || item?.wakeAt !== loaded?.wakeAt;
  return {
    item,
    record,
    errors,
    calls: effects.filter(isCall),
    // Whoever stored the older entries performs them. A wake-up is the sign that it may have died, or left them to us.
    entries: isWoken ? outbox : added,
    timerMs: timerDelay(wanted, { hasMoved, isWoken }, now),
    isWoken,
  };
}

function machineOf({ kind }: Address): Machine<Kind, AnyRecord> {
  return MACHINES[kind] as Machine<Kind, AnyRecord>;
}

/** The pause is random, so that writers which have collided do not collide again. */
function pauseAfter(conflicts: number, clock: Clock): number {
  return (Number.parseInt(clock.entropy().slice(0, 2), 16) / 256) * Math.min(200, 5 * 2 ** (conflicts - 1));
}
