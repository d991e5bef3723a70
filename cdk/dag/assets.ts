import { partitionsIn } from '../../lib/spec/assets';
import type { AssetCondition, DagSpec, ScheduleSpec } from '../../lib/spec/dag';
import { ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import { ASSET_RULE, isAssetName } from '../../lib/spec/names';
import { listOf, oneOf, wrong } from '../synthesis/checks';

/** Met once every one of these has been updated since the DAG's last run. */
export function allOf(...of: readonly AssetCondition[]): AssetCondition {
  return { needs: 'all', of };
}

/** Met once any of these has been updated since the DAG's last run. */
export function anyOf(...of: readonly AssetCondition[]): AssetCondition {
  return { needs: 'any', of };
}

/**
 * Met once the asset's updates cover a run's interval. With a schedule, each slot waits for that. With none, each
 * partition starts a run that is dated as it is.
 */
export function partitionsOf(asset: string): AssetCondition {
  return { partitionsOf: asset };
}

function assetName(name: string, option: string): string {
  if (isAssetName(name) && !name.includes('${Token[')) return name;
  throw wrong(`an asset in ${option}`, name, `a name known at synthesis, of ${ASSET_RULE}`);
}

export function assetNames(option: string, names: readonly string[]): string[] {
  return [...new Set(listOf(option, names, LIMITS.assetsOfDag).map((name) => assetName(name, option)))];
}

/** A list means all of them, as in Airflow. */
export function assetCondition(given: AssetCondition | readonly AssetCondition[]): AssetCondition {
  let count = 0;
  const check = (part: AssetCondition): AssetCondition => {
    if (++count > LIMITS.assetsOfDag)
      throw new ValueError(`assets has more than ${LIMITS.assetsOfDag} parts. Gather some behind another DAG.`);
    if (typeof part !== 'object' || part === null) return assetName(part, 'assets');
    if ('partitionsOf' in part) return { partitionsOf: assetName(part.partitionsOf, 'partitionsOf()') };
    if (!Array.isArray(part.of) || part.of.length === 0)
      throw new ValueError('assets has an empty condition. Name at least one asset in each list, allOf() and anyOf().');
    return { needs: part.needs, of: part.of.map(check) };
  };
  return check(Array.isArray(given) ? allOf(...given) : (given as AssetCondition));
}

/** Refuses what could only wait for ever: a DAG's own partitions, or the cover of an interval that its runs lack. */
export function checkIntervals({ assets, schedule, tasks }: DagSpec): void {
  const needed = partitionsIn(assets);
  if (needed.length > 0 && schedule?.recurrence.kind === 'once')
    throw new ValueError(
      'it runs once, so it has no interval for partitions to cover. Name the asset without partitionsOf().',
    );
  for (const task of tasks) {
    const own = task.writes?.find((asset) => needed.includes(asset));
    if (own !== undefined)
      throw new ValueError(
        `it waits for the partitions of "${own}", which its task "${task.id}" writes. Write another asset.`,
      );
    if (
      task.type === 'waitFor' &&
      task.covering &&
      needed.length === 0 &&
      (schedule?.recurrence.kind ?? 'once') === 'once'
    )
      throw new ValueError(
        `task "${task.id}" has covering, but the runs have no interval. Give the DAG a schedule that repeats.`,
      );
  }
}

export function withStartsOn(
  schedule: ScheduleSpec | undefined,
  assets: AssetCondition | undefined,
  startsOn: 'both' | 'either' | undefined,
): ScheduleSpec | undefined {
  if (startsOn === undefined) return schedule;
  if (!schedule || !assets)
    throw new ValueError('startsOn is for a DAG that has a schedule and assets. Give both, or remove it.');
  if (oneOf('startsOn', startsOn, ['both', 'either']) === 'both') return schedule;
  const hasPartitions = (part: AssetCondition): boolean =>
    typeof part === 'object' && ('partitionsOf' in part || part.of.some(hasPartitions));
  if (hasPartitions(assets))
    throw new ValueError(
      "startsOn: 'either' would run a date twice with partitionsOf(). Use the plain asset, or no schedule.",
    );
  return { ...schedule, startsOn: 'either' };
}
