import type { Interval } from '../../engine/data/interval';
import type { Source, Subscription } from '../../engine/data/subscriptions';
import type { Address, Row } from '../../engine/decision';
import type { AttemptId, RunId } from '../../engine/launch';
import type { LaunchQueueId } from '../../engine/limits/launch-queue';
import type { PoolId } from '../../engine/limits/pool';
import { logicalDateOf } from '../../engine/run-id';
import type { Instant } from '../../spec/dag';
import { BELL } from '../../spec/deploy/agent';
import { hashOf } from '../../spec/hash';
import { DAY, HOUR, iso } from '../../spec/time';
import type { Key, Range } from '../ports';

// The layout of the table. A key can never change, so a few keep words that the code no longer uses.

export const STACKS = 'sources';

export function keyOf(address: Address): Key {
  switch (address.kind) {
    case 'dag':
      return { partition: `dag/${address.id}`, sort: 'dag' };
    case 'run':
      return {
        partition: runsOf(address.id.dagId),
        sort: sortKeyOfRun(address.id.runId),
      };
    case 'attempt':
      return {
        partition: partsOf(address.id),
        sort: attemptsOf(address.id.instance) + String(address.id.tryNumber).padStart(7, '0'),
      };
    case 'launchQueue':
      return { partition: poolPartition(address.id), sort: 'line' };
    case 'pool':
      return { partition: poolPartition(address.id), sort: 'pool' };
    case 'backfill':
      return { partition: backfillsOf(address.id.dagId), sort: address.id.backfillId };
    case 'asset':
      return { partition: assetPartition(address.id), sort: 'asset' };
    case 'destination':
      return { partition: `destination/${address.id}`, sort: 'destination' };
    case 'fleet':
      return { partition: fleetsOf(address.id), sort: address.id.name };
    case 'partition':
      return { partition: partitionsOf(address.id.asset), sort: intervalOrder(address.id) };
    case 'repair':
      return { partition: REPAIRS, sort: address.id };
    case 'idempotency':
      return { partition: `ticket/${address.id.dagId}/${address.id.key}`, sort: 'ticket' };
  }
}

let lastRun: { readonly runId: string; readonly sort: string } | undefined;

/** Each task asks for its run's key many times over, and dates are slow to read and write. */
function sortKeyOfRun(runId: string): string {
  if (lastRun?.runId !== runId) lastRun = { runId, sort: runOrder(logicalDateOf(runId) ?? 0) + runId };
  return lastRun.sort;
}

export function rowKey(row: Row): Key {
  switch (row.kind) {
    case 'waiter':
      return waiterKey(row.pool, row.value.place);
    case 'subscription':
      return subscriptionKey(row.value);
    case 'steps':
      return stepsKey(row.repairId, row.page);
    case 'container':
      return { partition: partsOf(row.run), sort: CONTAINERS + row.token };
    case 'link':
      return { partition: assetPartition(row.asset), sort: LINKS + row.value.dagId };
    case 'params':
      return paramsKey(row.run, row.hash);
  }
}

/** A DAG's runs share a partition, in order of logical date. */
export function runsOf(dagId: string): string {
  return `runs/${dagId}`;
}

export function runOrder(logicalDate: Instant): string {
  return `${iso(logicalDate)}/`;
}

/** A run's attempts, its parameters, its warm containers and the names of its blobs share a partition. */
export function partsOf({ dagId, runId }: RunId): string {
  return `run/${dagId}/${runId}`;
}

export const ATTEMPTS = 'attempt/';

export function attemptsOf(instance: AttemptId['instance']): string {
  return `${ATTEMPTS}${instance}/`;
}

export function paramsKey(run: RunId, hash: string): Key {
  return { partition: partsOf(run), sort: `params/${hash}` };
}

export const CONTAINERS = 'container/';

export function fleetsOf({ dagId, runId }: RunId): string {
  return `${BELL.partitionPrefix}${dagId}/${runId}`;
}

export const BLOBS = 'blob/';

export function blobKey(run: RunId, blob: string): Key {
  return { partition: partsOf(run), sort: BLOBS + blob };
}

/** A key is a user's text of any length, so its hash stands for it. */
export function xcomsOf(task: string, key: string): string {
  return `xcom/${task}/${hashOf(key)}/`;
}

export function xcomKey(run: RunId, task: string, key: string, indices: readonly number[], tryNumber: number): Key {
  return { partition: partsOf(run), sort: `${xcomsOf(task, key)}${indices.join('.')}/${tryNumber}` };
}

/** The start of the keys of the state that an instance keeps across its tries. */
export function taskStateOf(attempt: AttemptId): Key {
  return { partition: partsOf(attempt), sort: `state/${attempt.instance}/` };
}

export function assetStateOf(asset: string): Key {
  return { partition: assetPartition(asset), sort: 'state/' };
}

export function assetExtraKey(run: RunId, task: string, asset: string): Key {
  return { partition: partsOf(run), sort: `extra/${task}/${asset}` };
}

export function textPartKey(run: RunId, hash: string, part: number): Key {
  return { partition: partsOf(run), sort: `text/${hash}/${part}` };
}

export function poolPartition({ scope, name }: PoolId | LaunchQueueId): string {
  return `pool/${scope}/${name}`;
}

export const WAITERS = 'waiter/';

export function waiterKey(pool: PoolId | LaunchQueueId, place: string): Key {
  return { partition: poolPartition(pool), sort: WAITERS + place };
}

export function backfillsOf(dagId: string): string {
  return `backfills/${dagId}`;
}

/** With no DAG, the entries about the installation itself. */
export function auditOf(dagId = ''): string {
  return `audit/${dagId}`;
}

export function assetPartition(name: string): string {
  return `asset/${name}`;
}

export const LINKS = 'link/';

export function partitionsOf(asset: string): string {
  return `partitions/${asset}`;
}

export function subscriptionsTo(source: Source): string {
  return `subscriptions/${Object.entries(source).flat().join('/')}`;
}

export function subscriptionKey({ source, interval, who }: Subscription): Key {
  const { partition, sort } = keyOf(who);
  return { partition: subscriptionsTo(source), sort: `${intervalOrder(interval)}/${hashOf(`${partition} ${sort}`)}` };
}

/**
 * Intervals are stored by class of length, and then by start. Those that overlap a given time are then one short range
 * in each class, however long or short the others are. The classes hold about an hour, a day, a month, a year, and all else.
 */
const LENGTHS = [HOUR, 25 * HOUR, 32 * DAY, 367 * DAY, Infinity];

function intervalOrder({ start, end }: Interval): string {
  return `${LENGTHS.findIndex((longest) => end - start <= longest)}/${iso(start)}/${iso(end)}`;
}

/** The ranges that hold every interval which overlaps this one, and a few that do not. */
export function intervalRanges({ start, end }: Interval): { from: string; to: string }[] {
  return LENGTHS.map((longest, at) => ({
    from: `${at}/${longest === Infinity ? '' : iso(start - longest + 1)}`,
    to: `${at}/${iso(Math.max(start, end - 1))}/\x7f`,
  }));
}

export const REPAIRS = 'repairs';

export function stepsKey(repairId: string, page: number): Key {
  return { partition: `repair/${repairId}`, sort: `steps/${page}` };
}

export const VARIABLES = 'variables';
export const CONNECTIONS = 'connections';

export function versionBlob(version: string): string {
  return `specs/${version}.json`;
}

/** Keys are ASCII, so this bound is above every one with the prefix. */
export function startingWith(prefix: string): Pick<Range, 'from' | 'to'> {
  return { from: prefix, to: `${prefix}\x7f` };
}

/** A key as one string, by which a process remembers something about its item. */
export const nameOf = ({ partition, sort }: Key): string => `${partition} ${sort}`;
