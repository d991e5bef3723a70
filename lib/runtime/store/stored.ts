import { type DestinationRecord, destinationMachine } from '../../engine/alerts/destination';
import { type AssetRecord, assetMachine } from '../../engine/asset';
import { failAttempt } from '../../engine/attempt/last-resort';
import { attemptMachine } from '../../engine/attempt/machine';
import type { AttemptRecord } from '../../engine/attempt/record';
import { type BackfillRecord, backfillMachine } from '../../engine/backfill';
import { dagMachine } from '../../engine/dag/machine';
import type { DagRecord } from '../../engine/dag/record';
import type { Address, IdOf, Kind, Machine, OutboxEffect } from '../../engine/decision';
import { failFleet, fleetMachine } from '../../engine/fleet/machine';
import type { FleetRecord } from '../../engine/fleet/record';
import { type IdempotencyRecord, idempotencyMachine } from '../../engine/idempotency';
import { withInvariants } from '../../engine/invariants';
import { withLastResort } from '../../engine/last-resort';
import { type LaunchQueueRecord, launchQueueMachine } from '../../engine/limits/launch-queue';
import { denyRequest, type PoolRecord, poolMachine } from '../../engine/limits/pool';
import { partitionMachine, type StoredPartition } from '../../engine/partition';
import { type RepairRecord, repairMachine } from '../../engine/repair';
import { failRun } from '../../engine/run/last-resort';
import { runMachine } from '../../engine/run/machine';
import type { RunRecord } from '../../engine/run/record';
import type { Item, Key, Store } from '../ports';
import { keyOf } from './keys';
import { migrated, STORE_FORMAT } from './migrations';

export interface Records {
  dag: DagRecord;
  run: RunRecord;
  attempt: AttemptRecord;
  pool: PoolRecord;
  launchQueue: LaunchQueueRecord;
  idempotency: IdempotencyRecord;
  backfill: BackfillRecord;
  asset: AssetRecord;
  fleet: FleetRecord;
  partition: StoredPartition;
  repair: RepairRecord;
  destination: DestinationRecord;
}

export const MACHINES: { readonly [K in Kind]: Machine<K, Records[K]> } = {
  dag: withInvariants(dagMachine),
  run: withLastResort(withInvariants(runMachine), failRun),
  attempt: withLastResort(withInvariants(attemptMachine), failAttempt),
  pool: withLastResort(withInvariants(poolMachine), denyRequest),
  launchQueue: withInvariants(launchQueueMachine),
  idempotency: withInvariants(idempotencyMachine),
  backfill: withInvariants(backfillMachine),
  asset: withInvariants(assetMachine),
  fleet: withLastResort(withInvariants(fleetMachine), failFleet),
  partition: withInvariants(partitionMachine),
  repair: withInvariants(repairMachine),
  destination: withInvariants(destinationMachine),
};

export interface OutboxEntry {
  /** Unique within the record. */
  readonly id: string;
  readonly effect: OutboxEffect;
  /** How many times the record's wake-up has found it still unacknowledged. */
  readonly repeats?: number;
}

/** The body of a record's item. */
export interface Stored<K extends Kind = Kind> {
  readonly format: number;
  readonly address: Address<K>;
  /** Absent once the record is deleted, while its outbox is not yet empty. */
  readonly record?: Records[K];
  readonly outbox: readonly OutboxEntry[];
}

export function storedIn<K extends Kind = Kind>(item: Item): Stored<K> {
  return migrated(item) as Stored<K>;
}

export function recordIn<K extends Kind>(item: Item | undefined): Records[K] | undefined {
  return item && storedIn<K>(item).record;
}

export function recordsIn<K extends Kind>(items: readonly (Item | undefined)[]): Records[K][] {
  return items.map(recordIn<K>).filter((record) => record !== undefined);
}

export async function readRecord<K extends Kind>(store: Store, kind: K, id: IdOf<K>): Promise<Records[K] | undefined> {
  return recordIn<K>(await store.get(keyOf({ kind, id } as Address)));
}

export function rowItem(key: Key, value: unknown): Item {
  return { ...key, revision: 1, body: { format: STORE_FORMAT, value } };
}

export function valueIn<T>(row: Item): T {
  return (migrated(row) as { value: T }).value;
}
