import { LRUCache } from 'lru-cache';
import type { Address, Call, Envelope, IdOf, Kind, MessageOf, OutboxEffect } from '../../engine/decision';
import type { Instant } from '../../spec/dag';
import { SECOND } from '../../spec/time';
import type { Item, Key } from '../ports';
import { keyOf, nameOf, rowKey, waiterKey } from '../store/keys';
import { type OutboxEntry, type Records, storedIn } from '../store/stored';
import { makeCall, warnOf } from './calls';
import { type AnyRecord, type Batch, type Committed, commit, type Message, type Services } from './commit';
import { publishEvents } from './publish';

const MAX_BATCH = 50;
/** A busy record's acknowledgement waits for its next write only if it is of so few entries that repeating them is cheap. */
const MAX_OWED = 10;
/** An outbox entry that fails at its first try gets a second after this long. Further tries are left to the sweep. */
const FIRST_RETRY = 15 * SECOND;

/** A message, and the means to answer whoever waits for its commit. */
interface Delivery {
  readonly message: Message;
  /** On a wake-up from a timer or a sweep: the item, which has just been read. */
  readonly woken?: Item;
  resolve(record: AnyRecord | undefined): void;
  reject(error: unknown): void;
}

/** One record's traffic within this process. Whatever arrives during a commit shares the next one. */
class Mailbox {
  readonly deliveries: Delivery[] = [];
  /** The ids of the outbox entries that are being performed. */
  readonly performing = new Set<string>();
  /** The ids of those that have been performed, and that the next commit acknowledges. */
  readonly performed = new Set<string>();
  lastSeen: Item | undefined;
  isDraining = false;

  constructor(
    readonly name: string,
    readonly key: Key,
    readonly address: Address,
  ) {}
}

/** Delivers messages to records, performs the effects of each commit, and acknowledges them in a later one. */
export class Dispatcher {
  private readonly mailboxes = new Map<string, Mailbox>();
  private readonly work = new Set<Promise<void>>();
  /** By mailbox, acknowledgements that go with its next write. If there is none, the sweep repeats their entries. */
  private readonly owed = new LRUCache<string, readonly string[]>({ max: 100 });
  /** From this time on, outboxes are left to another scheduler. A client always leaves them. */
  private handOffAt: Instant;

  constructor(
    private readonly services: Services,
    private readonly role: 'scheduler' | 'client',
  ) {
    this.handOffAt = role === 'client' ? -Infinity : Infinity;
  }

  /** Resolves with the record once the decision on the message is stored. Its effects follow in the background. */
  send<K extends Kind>(kind: K, id: IdOf<K>, message: MessageOf<K>): Promise<Records[K] | undefined> {
    return this.deliver({ to: { kind, id }, message } as Envelope) as Promise<Records[K] | undefined>;
  }

  /** Wakes a record whose time has come, and repeats whatever is left in its outbox. */
  async wake(item: Item): Promise<void> {
    await this.deliver({ to: storedIn(item).address, message: { type: 'wake' } } as Envelope, item);
  }

  private deliver({ to, message }: Envelope, woken?: Item): Promise<AnyRecord | undefined> {
    const key = keyOf(to);
    const name = nameOf(key);
    const box = this.mailboxes.get(name) ?? new Mailbox(name, key, to);
    this.mailboxes.set(name, box);
    return new Promise((resolve, reject) => {
      box.deliveries.push({ message, woken, resolve, reject });
      this.drain(box);
    });
  }

  async settle(handOffAt?: Instant): Promise<void> {
    if (this.role === 'scheduler' && handOffAt !== undefined) this.handOffAt = handOffAt;
    while (this.work.size > 0) await Promise.all(this.work);
    if (this.role === 'scheduler') this.handOffAt = Infinity;
  }

  /** Waits until there is room for more, so that a sweep cannot start unbounded work. */
  async hasRoom(limit: number): Promise<void> {
    while (this.work.size > limit) await Promise.all([...this.work].slice(0, limit / 4));
  }

  /** Commits one batch after another until the mailbox is empty. */
  private drain(box: Mailbox): void {
    if (box.isDraining) return;
    box.isDraining = true;
    this.inBackground('A delivery', box, async () => {
      // This lets the messages that are sent in the same turn join the first batch.
      await undefined;
      while (box.deliveries.length > 0 || box.performed.size > 0) await this.commitBatch(box);
      box.isDraining = false;
      if (box.performing.size === 0) this.mailboxes.delete(box.name);
    });
  }

  private async commitBatch(box: Mailbox): Promise<void> {
    const deliveries: Delivery[] = [];
    const acknowledged = new Set<string>();
    const gather = (current?: Item): Batch => {
      deliveries.push(...box.deliveries.splice(0, MAX_BATCH - deliveries.length));
      for (const id of [...box.performed, ...(this.owed.get(box.name) ?? [])]) acknowledged.add(id);
      this.owed.delete(box.name);
      box.performed.clear();
      const messages = deliveries.map(({ message }) => message);
      return { address: box.address, messages, acknowledged, isWoken: deliveries.some(({ woken }) => woken), current };
    };
    // An acknowledgement can do with the item that it follows, and a wake-up with its own unless a commit has come between.
    const [only, second] = box.deliveries;
    const current = only ? (!second && !box.lastSeen ? only.woken : undefined) : box.lastSeen;
    try {
      const committed = await commit(gather(current), this.services, gather);
      box.lastSeen = committed.item;
      this.startEffects(box, committed);
      for (const { message, resolve, reject } of deliveries) {
        if (committed.errors.has(message)) reject(committed.errors.get(message));
        else resolve(committed.record);
      }
    } catch (error) {
      box.lastSeen = undefined;
      if (deliveries.length === 0) warnOf(this.services.ports, 'An acknowledgement', box.key, error);
      for (const { reject } of deliveries) reject(error);
    }
  }

  private startEffects(box: Mailbox, committed: Committed): void {
    const { calls, entries, timerMs } = committed;
    // A client may not reach the platform. The record's own wake-up brings such a call to a scheduler.
    for (const call of calls.filter((call) => this.role === 'scheduler' || call.do === 'hint'))
      this.inBackground(`A ${call.do} call`, box, () => this.call(call));

    const due = entries.filter(({ id }) => !box.performing.has(id) && !box.performed.has(id));
    if (due.length > 0 && this.isHandingOff()) this.setTimer(box, 0);
    else if (due.length > 0) this.inBackground('An outbox', box, () => this.performAll(box, due, committed));

    if (timerMs !== undefined) this.setTimer(box, timerMs);
  }

  private async call(call: Call): Promise<void> {
    const answer = await makeCall(call, this.services, () => this.isHandingOff());
    if (answer) await this.deliver(answer);
  }

  /** Performs outbox entries side by side, and has those that succeed acknowledged. */
  private async performAll(box: Mailbox, entries: readonly OutboxEntry[], committed: Committed): Promise<void> {
    const { isWoken: mayBeRepeat, wasContended } = committed;
    const { ports } = this.services;
    const performed: OutboxEntry[] = [];
    const track = (some: readonly OutboxEntry[], job: Promise<void>): Promise<unknown> =>
      job.then(
        () => performed.push(...some),
        (error: unknown) => warnOf(ports, 'An outbox entry', box.key, error),
      );
    const wakeUps = entries.filter(({ effect }) => isWakeUpOf(box, effect));
    const events = entries.filter(({ effect }) => effect.do === 'publish');
    const others = entries.filter((entry) => entry.effect.do !== 'publish' && !wakeUps.includes(entry));

    for (const { id } of entries) box.performing.add(id);
    await Promise.all([
      ...others.map((entry) => track([entry], this.perform(entry.effect))),
      events.length > 0 && track(events, this.publish(events)),
    ]);
    for (const { id } of entries) box.performing.delete(id);
    // A write of its own would make another process's fail. Events are not put off, since users would see them repeated.
    const isPlain = performed.length === entries.length && others.length === entries.length;
    if (wasContended && !mayBeRepeat && isPlain && entries.length <= MAX_OWED) {
      this.owed.set(box.name, [...(this.owed.get(box.name) ?? []), ...entries.map(({ id }) => id)]);
      return this.drain(box);
    }
    for (const { id } of performed) box.performed.add(id);

    // No work waits for an event, so one that fails holds nothing up and needs no prompt retry.
    if (others.some(({ id }) => !box.performed.has(id))) {
      if (!mayBeRepeat) this.setTimer(box, FIRST_RETRY);
    } else if (wakeUps.length > 0) {
      // A record wakes itself to go on with a long job. That waits for the rest to succeed, which bounds its outbox.
      for (const { id } of wakeUps) box.performed.add(id);
      this.inBackground('A wake-up', box, () => this.send(box.address.kind, box.address.id, { type: 'wake' }));
    }
    this.drain(box);
  }

  private async perform(effect: OutboxEffect): Promise<void> {
    if (effect.do === 'send') await this.deliver(effect.envelope);
    if (effect.do === 'deleteRow') await this.services.ports.store.delete(rowKey(effect.row));
    if (effect.do === 'deleteWaiter') await this.services.ports.store.delete(waiterKey(effect.pool, effect.place));
    if (effect.do === 'dropNotes') await this.services.ports.agentNotes?.drop(effect.name, effect.mayBeAlive);
  }

  private publish(entries: readonly OutboxEntry[]): Promise<void> {
    return publishEvents(
      entries.flatMap(({ effect }) => (effect.do === 'publish' ? effect : [])),
      this.services,
    );
  }

  private isHandingOff(): boolean {
    return this.services.ports.clock.now() >= this.handOffAt;
  }

  private setTimer(box: Mailbox, delayMs: number): void {
    this.inBackground('A timer', box, () => this.services.ports.queue.wake([{ key: box.key, delayMs }]));
  }

  /** Starts a job that `settle` waits for. A failure is only logged, because the record's wake-up makes up for it. */
  private inBackground(what: string, { key }: Mailbox, job: () => Promise<unknown>): void {
    const tracked: Promise<void> = job()
      .catch((error: unknown) => warnOf(this.services.ports, what, key, error))
      .then(() => void this.work.delete(tracked));
    this.work.add(tracked);
  }
}

function isWakeUpOf({ key }: Mailbox, effect: OutboxEffect): boolean {
  if (effect.do !== 'send' || effect.envelope.message.type !== 'wake') return false;
  const { partition, sort } = keyOf(effect.envelope.to);
  return partition === key.partition && sort === key.sort;
}
