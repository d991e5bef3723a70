import { isWork } from '../../engine/kinds/table';
import { evaluate, type Scope } from '../../engine/values/evaluate';
import { assetsIn } from '../../spec/assets';
import type { DagSpec, Instant, TaskSpec, WaitForSpec } from '../../spec/dag';
import type { Manifest } from '../../spec/deploy/manifest';
import { ValueError } from '../../spec/errors';
import { localDate, parseTime } from '../../spec/schedule/dates';
import { describeSchedule, type Slot, slotAfter } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import { asText } from '../../spec/values/json';
import { suggest } from '../input/suggest';

/** What an app waits for and does not itself provide. Another app or a person may, so these are only warnings. */
export function unmetDependencies(manifests: readonly Manifest[], now: Instant): string[] {
  const dags = new Map(manifests.flatMap((manifest) => manifest.dags).map((dag) => [dag.id, dag]));
  const known = {
    DAG: new Set(dags.keys()),
    pool: new Set(manifests.flatMap(({ pools }) => Object.keys(pools))),
    asset: new Set([...dags.values()].flatMap(({ tasks }) => tasks.flatMap(({ writes }) => writes ?? []))),
  };
  const hint = (kind: keyof typeof known, name: string): string =>
    known[kind].size > 0 ? ` ${suggest(name, [...known[kind]])}` : '';

  const ofTask = (dag: DagSpec, task: TaskSpec): string | undefined => {
    const [kind, name] = isWork(task)
      ? (['pool', task.pool?.pool] as const)
      : (['DAG', 'dag' in task && task.dag] as const);
    if (name && !known[kind].has(name))
      return `needs ${kind} "${name}", which this app does not define.${hint(kind, name)}`;
    const target = task.type === 'waitFor' && dags.get(task.dag);
    return target ? misalignment(dag, task, target, now) : undefined;
  };

  return [...dags.values()].flatMap((dag) => [
    ...[...new Set(assetsIn(dag.assets))]
      .filter((asset) => !known.asset.has(asset))
      .map(
        (asset) =>
          `DAG "${dag.id}" waits for asset "${asset}", which no task of this app writes.${hint('asset', asset)}`,
      ),
    ...dag.tasks.flatMap((task) => {
      const warning = ofTask(dag, task);
      return warning ? `DAG "${dag.id}": task "${task.id}" ${warning}` : [];
    }),
  ]);
}

/** How many slots are compared. For daily schedules that is over a year, which covers both summer and winter time. */
const STEPS = 400;

function misalignment(dag: DagSpec, task: WaitForSpec, target: DagSpec, now: Instant): string | undefined {
  if (!dag.schedule || !target.schedule || task.covering) return undefined;
  let first: Instant | undefined;
  let slot = slotAfter(dag.schedule, dag.timezone, now);
  for (let step = 0; slot && step < STEPS; step++) {
    const wanted = awaitedDate(task, dag, slot, target.timezone);
    if (wanted === undefined) return undefined;
    first ??= wanted;
    const offered = slotAfter(target.schedule, target.timezone, wanted - 1)?.logicalDate;
    if (offered === wanted) return undefined;
    if (offered === undefined) break;
    slot = slotAfter(dag.schedule, dag.timezone, slot.logicalDate + offered - wanted - 1);
  }
  if (first === undefined) return undefined;
  return (
    `waits for DAG "${target.id}", but their schedules never line up. The next run waits for ${iso(first)}, ` +
    `and "${target.id}" runs on "${describeSchedule(target.schedule)}" in ${target.timezone}. ` +
    'Give it a logicalDate that is a slot there, with addSeconds() or addDays().'
  );
}

/** The logical date that a `waitFor` needs in this slot, or undefined if it depends on more than the slot. */
function awaitedDate({ logicalDate }: WaitForSpec, dag: DagSpec, slot: Slot, timezone: string): Instant | undefined {
  if (!logicalDate) return slot.logicalDate;
  const unknown = (): never => {
    throw new ValueError('Only a run knows.');
  };
  const scope: Scope = {
    timezone: dag.timezone,
    schedule: dag.schedule,
    file: unknown,
    secretFile: unknown,
    read(reference) {
      const field = reference.op === 'run' ? reference.field : undefined;
      if (field === 'ds') return localDate(slot.logicalDate, dag.timezone);
      return field === 'logicalDate' || field === 'intervalStart' || field === 'intervalEnd'
        ? iso(slot[field])
        : unknown();
    },
  };
  try {
    return parseTime(asText(evaluate(logicalDate, scope)), timezone);
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}
