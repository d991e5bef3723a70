import type { Instant } from '../spec/dag';
import type { InstallationSettings } from '../spec/deploy/deployment';
import type { JsonObject } from '../spec/values/json';
import type { DestinationMessage, Outgoing } from './alerts/destination';
import type { AssetLink, AssetMessage } from './asset';
import type { AttemptMessage } from './attempt/record';
import type { BackfillId, BackfillMessage } from './backfill';
import type { DagMessage } from './dag/record';
import type { Subscription } from './data/subscriptions';
import type { GetFact } from './facts';
import type { ContainerLife, FleetMessage } from './fleet/record';
import type { IdempotencyId, IdempotencyMessage } from './idempotency';
import type { AgentRequest, AttemptId, ContainerRef, FleetId, LaunchRequest, RunId, RunnerName } from './launch';
import type { LaunchQueueId, LaunchQueueMessage } from './limits/launch-queue';
import type { PoolId, PoolMessage, Waiter } from './limits/pool';
import type { PartitionId, PartitionMessage } from './partition';
import type { RepairMessage, RepairStep } from './repair';
import type { RunMessage } from './run/record';

/** Every kind of record: what names one, and the messages that it takes. */
interface Kinds {
  dag: { id: string; message: DagMessage };
  run: { id: RunId; message: RunMessage };
  attempt: { id: AttemptId; message: AttemptMessage };
  pool: { id: PoolId; message: PoolMessage };
  idempotency: { id: IdempotencyId; message: IdempotencyMessage };
  backfill: { id: BackfillId; message: BackfillMessage };
  launchQueue: { id: LaunchQueueId; message: LaunchQueueMessage };
  asset: { id: string; message: AssetMessage };
  partition: { id: PartitionId; message: PartitionMessage };
  repair: { id: string; message: RepairMessage };
  fleet: { id: FleetId; message: FleetMessage };
  destination: { id: string; message: DestinationMessage };
}

export type Kind = keyof Kinds;
export type IdOf<K extends Kind> = Kinds[K]['id'];
/** Any record can be woken. It then checks the clock and whatever it waits for. */
export type MessageOf<K extends Kind> = Kinds[K]['message'] | { readonly type: 'wake' };
export type Address<K extends Kind = Kind> = { [P in K]: { readonly kind: P; readonly id: IdOf<P> } }[K];
export type Envelope = { [K in Kind]: { readonly to: Address<K>; readonly message: MessageOf<K> } }[Kind];

/** Data too plentiful or too large to live in its owner's record. A row has no state of its own. */
export type Row =
  | { readonly kind: 'waiter'; readonly pool: PoolId | LaunchQueueId; readonly value: Waiter }
  | { readonly kind: 'subscription'; readonly value: Subscription }
  | { readonly kind: 'steps'; readonly repairId: string; readonly page: number; readonly value: readonly RepairStep[] }
  | { readonly kind: 'container'; readonly run: RunId; readonly token: string; readonly value: ContainerLife }
  | { readonly kind: 'link'; readonly asset: string; readonly value: AssetLink }
  | { readonly kind: 'params'; readonly run: RunId; readonly hash: string; readonly value: JsonObject };

/** It is stored in the record's outbox with the change that causes it, and repeated until it is acknowledged. */
export type OutboxEffect =
  | { readonly do: 'send'; readonly envelope: Envelope }
  | { readonly do: 'publish'; readonly type: string; readonly detail: object }
  | { readonly do: 'deleteRow'; readonly row: Row }
  | { readonly do: 'deleteWaiter'; readonly pool: PoolId | LaunchQueueId; readonly place: string }
  | { readonly do: 'dropNotes'; readonly name: string; readonly mayBeAlive: boolean };

/** It is tried once. If it is lost, the record's own wake-up asks for it again. */
export type Call =
  /** A message that only makes things happen sooner, and so is not worth an outbox entry. It can wait a few seconds. */
  | { readonly do: 'hint'; readonly envelope: Envelope; readonly at?: Instant }
  /** `at` is at most a few seconds away. */
  | {
      readonly do: 'launch';
      readonly request: LaunchRequest;
      readonly call: number;
      readonly at: Instant;
    }
  | { readonly do: 'stop'; readonly container: ContainerRef; readonly reason: string }
  | { readonly do: 'find'; readonly attempt: AttemptId; readonly runner: RunnerName; readonly token: string }
  | { readonly do: 'launchAgent'; readonly request: AgentRequest; readonly call: number; readonly at: Instant }
  | { readonly do: 'stopAgent'; readonly handle: string; readonly reason: string }
  | { readonly do: 'inspectAgent'; readonly fleet: FleetId; readonly token: string; readonly handle?: string }
  | {
      readonly do: 'readNotes';
      readonly fleet: FleetId;
      readonly token: string;
      readonly name: string;
      readonly mayBeAlive: boolean;
    }
  | { readonly do: 'purge'; readonly run: RunId }
  | { readonly do: 'logFault'; readonly message: string; readonly fields: Record<string, unknown> }
  | { readonly do: 'notify'; readonly destination: string; readonly outgoing: Outgoing }
  | { readonly do: 'inspect'; readonly container: ContainerRef }
  | {
      readonly do: 'findOutput';
      readonly container: ContainerRef;
      readonly marker: string;
      readonly stoppedAt: Instant;
    };

export type Effect = OutboxEffect | Call;

export interface Decision<R> {
  /** The same object when nothing changed. Undefined when there is, or should be, no record. */
  readonly record: R | undefined;
  readonly effects?: readonly Effect[];
  /** Written before the record, so they must be harmless if its write then fails. */
  readonly rows?: readonly Row[];
  /** One that names a run is deleted with that run. */
  readonly blobs?: readonly { readonly key: string; readonly text: string; readonly run?: RunId }[];
}

export interface Settings extends InstallationSettings {
  /** When false, neither slots that fall due nor assets start anything. */
  readonly schedules: boolean;
  /** On a laptop, time spent stopped or asleep counts as a pause. Elsewhere it is an outage, whose slots are run late. */
  readonly downtimeIsPause?: boolean;
  /** An agent waits for whatever this process does, so it leaves the launch of a container, which is slow, to a scheduler. */
  readonly answersAgents?: boolean;
}

/** All that a decision may depend on, besides its record and its message. */
export interface Context {
  readonly now: Instant;
  /** Unguessable, and different for each decision. */
  readonly entropy: string;
  readonly settings: Settings;
  readonly fact: GetFact;
}

/** One kind of record, as a pure state machine. Every message may arrive twice, late or out of order. */
export interface Machine<K extends Kind, R> {
  decide(id: IdOf<K>, record: R | undefined, message: MessageOf<K>, context: Context): Decision<R>;
  /** When the record next wants a `wake` message, if it does. */
  wakeAt(record: R): Instant | undefined;
  /**
   * The record's invariants: each rule as a sentence, and whether it holds. A decision that breaks one throws instead
   * of being written. This runs at every change, so it must be cheap.
   */
  check(record: R): Readonly<Record<string, boolean>>;
  /** Whether this message nearly always finds no record, so that a write may be tried with no read before it. */
  creates?(message: MessageOf<K>): boolean;
  /**
   * Whether a record in this state will not be deleted for hours. Only then may a write be tried on a copy from a few
   * seconds ago, since a record that is deleted and made anew repeats its revisions.
   */
  lasts?(record: R): boolean;
  /** One process often writes it twice in a moment, so it is worth trying the second write without a read. */
  readonly comesInBursts?: true;
}

export function send<K extends Kind>(kind: K, id: IdOf<K>, message: MessageOf<K>): OutboxEffect & { do: 'send' } {
  return { do: 'send', envelope: { to: { kind, id }, message } as Envelope };
}

export function hint<K extends Kind>(kind: K, id: IdOf<K>, message: MessageOf<K>): Call & { do: 'hint' } {
  return { ...send(kind, id, message), do: 'hint' };
}

export function wake({ kind, id }: Address): OutboxEffect & { do: 'send' } {
  return send(kind, id, { type: 'wake' });
}

/** Adds the effects of a later step to those of an earlier one. */
export function andThen<R>(first: Decision<NoInfer<R>>, step: (record: NoInfer<R>) => Decision<R>): Decision<R> {
  if (!first.record) return first;
  const second = step(first.record);
  return {
    record: second.record,
    effects: [...(first.effects ?? []), ...(second.effects ?? [])],
    rows: [...(first.rows ?? []), ...(second.rows ?? [])],
    blobs: [...(first.blobs ?? []), ...(second.blobs ?? [])],
  };
}
