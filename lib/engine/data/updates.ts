import type { Instant } from '../../spec/dag';
import { iso } from '../../spec/time';
import type { JsonObject } from '../../spec/values/json';
import type { DagRecord } from '../dag/record';
import type { RunId } from '../launch';
import type { Dates } from './interval';

export interface AssetUpdate {
  /** The same for an update that is delivered twice. */
  readonly id: string;
  readonly at: Instant;
  /** A task in a run, or whoever reported it through the API. */
  readonly by: { readonly run: RunId; readonly task: string } | string;
  /** The version of that task's DAG, if the task wrote other assets too. */
  readonly jointIn?: string;
  /** The DAGs that led to it, in order. */
  readonly ancestry: readonly string[];
  /** Absent if it was reported without them, or stored by 0.1.0. */
  readonly dates?: Dates;
  /** It is no partition: its run was started before its interval was over, or has other writers still to finish. */
  readonly early?: true;
  /** If its task had succeeded before in that run, when it first did. */
  readonly firstAt?: Instant;
}

/** An update that a run was started for. */
export interface UsedUpdate extends Pick<AssetUpdate, 'id' | 'at' | 'by' | 'dates'> {
  readonly asset: string;
}

export function usedUpdate(asset: string, { id, at, by, dates }: Omit<UsedUpdate, 'asset'>): UsedUpdate {
  return { asset, id, at, by, dates };
}

export function isFresh({ assetStates }: DagRecord, name: string): boolean {
  return assetStates?.some(({ asset, fresh }) => fresh && asset === name) ?? false;
}

/** With both, a slot waits for the assets, unless either may start a run. */
export function slotsAwaitAssets({ schedule, assets }: DagRecord): boolean {
  return schedule !== undefined && assets !== undefined && schedule.startsOn !== 'either';
}

export function datesAsText(dates: Dates | undefined): Partial<Record<keyof Dates, string>> {
  if (!dates) return {};
  const { logicalDate, intervalStart, intervalEnd } = dates;
  return { logicalDate: iso(logicalDate), intervalStart: iso(intervalStart), intervalEnd: iso(intervalEnd) };
}

/** As a task sees it in `dag.run.assetUpdates`. */
export function updateValue({ asset, at, by, dates }: UsedUpdate): JsonObject {
  const writer: JsonObject = typeof by === 'string' ? {} : { ...by.run, task: by.task };
  return { asset, at: iso(at), ...datesAsText(dates), ...writer };
}
