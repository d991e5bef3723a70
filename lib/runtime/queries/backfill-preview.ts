import pMap from 'p-map';
import { type BackfillPlan, slotBeyond } from '../../engine/backfill';
import { runOfSlot } from '../../engine/date-runs';
import { gather } from '../../engine/facts';
import { digestOf } from '../../engine/preview';
import { actionFor, type DateAction } from '../../engine/run/backfilling';
import type { RunRecord } from '../../engine/run/record';
import { omittedIn } from '../../engine/run/repairs/subset';
import { openRun } from '../../engine/run/run-scope';
import type { Instant } from '../../spec/dag';
import { type Slot, slotsInTurn } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { Services } from '../core/commit';
import { findDag } from '../store/find';
import { runOrder, runsOf } from '../store/keys';
import { pagesOf } from '../store/paging';
import { runsOfSlots } from '../store/slot-runs';
import { storedIn } from '../store/stored';
import type { BackfillPreview } from '../views/backfills';

/** A preview looks at this many slots one by one, and estimates the rest. */
const SLOTS_EXAMINED = 2000;
const RUNS_EXAMINED = 5 * SLOTS_EXAMINED;
const DATES_SHOWN = 200;
/** The rest of a range is cut into equal stretches, and the first runs of each are read. */
const STRETCHES = 50;
const RUNS_PER_STRETCH = 200;
const RUNS_SEARCHED = 500;

const isRun = (action: DateAction): boolean => action === 'create' || action === 'rerun' || action === 'complete';

/** How many slots from `from` until just before `until` have a run that the backfill leaves alone. */
async function countPassed(
  { ports, factLoader }: Services,
  dagId: string,
  plan: BackfillPlan,
  [from, until]: readonly [Instant, Instant],
): Promise<number> {
  const range = { from: runOrder(from), to: runOrder(until), limit: RUNS_PER_STRETCH };
  const { items, next } = await ports.store.list(runsOf(dagId), range);
  const dated = new Map<Instant, RunRecord[]>();
  for (const run of items.flatMap((item) => storedIn<'run'>(item).record ?? []))
    dated.set(run.logicalDate, [...(dated.get(run.logicalDate) ?? []), run]);
  const passed = await factLoader.withFacts((fact) =>
    [...dated].filter(([date, runs]) => {
      const slot = slotBeyond({ ...plan, reverse: false }, date - 1, fact);
      if (slot?.logicalDate !== date) return false;
      const { runId, run } = runOfSlot(slot, runs);
      return !isRun(actionFor({ dagId, runId }, run, plan, fact));
    }),
  );
  const readUntil = next === undefined || dated.size === 0 ? until : Math.max(...dated.keys()) + 1;
  return (passed.length * (until - from)) / (readUntil - from);
}

/**
 * About how many of the `slots` in a part of the range would run. Its start says nothing of the rest, since runs
 * usually fill one end of a range, so runs are looked for all along it.
 */
async function estimateRuns(
  services: Services,
  dagId: string,
  plan: BackfillPlan,
  [start, until]: readonly [Instant, Instant],
  slots: number,
): Promise<number> {
  const { expiredBefore = start } = await findDag(services.ports.store, dagId);
  const from = plan.dates === 'all' ? start : Math.max(start, expiredBefore);
  if (from >= until) return 0;
  const edge = (index: number): Instant => from + Math.floor(((until - from) * index) / STRETCHES);
  const stretches = Array.from({ length: STRETCHES }, (_, index) => [edge(index), edge(index + 1)] as const);
  const passed = await pMap(
    stretches.filter(([begin, end]) => begin < end),
    (stretch) => countPassed(services, dagId, plan, stretch),
    { concurrency: 10 },
  );
  const kept = (slots * (until - from)) / (until - start);
  return Math.max(0, Math.round(passed.reduce((left, count) => left - count, kept)));
}

/** The latest success that really ran the tasks. A partial backfill or a mark also makes a success, at little cost. */
async function typicalRun({ ports, factLoader }: Services, dagId: string, { tasks }: BackfillPlan) {
  let searched = 0;
  for await (const { items } of pagesOf((after) =>
    ports.store.list(runsOf(dagId), { after, reverse: true, limit: 25 }),
  )) {
    const successes = items
      .flatMap((item) => storedIn<'run'>(item).record ?? [])
      .filter(({ state }) => state === 'success');
    const found = await factLoader.withFacts((fact) =>
      gather(successes, (record) => openRun(record, fact)).find(
        ({ states }) =>
          states.count(({ by }) => by === 'mark') === 0 &&
          omittedIn(states).every((task) => tasks !== undefined && !tasks.includes(task)),
      ),
    );
    searched += items.length;
    if (found || searched >= RUNS_SEARCHED) return found?.record.id.runId;
  }
  return undefined;
}

/** A plan's first slots, and how many it has in all. Unless `counted`, that is an estimate. */
export async function firstSlots({ factLoader }: Services, plan: BackfillPlan) {
  const slots = await factLoader.withFacts((fact) =>
    slotsInTurn((last) => slotBeyond(plan, last?.logicalDate, fact), SLOTS_EXAMINED + 1),
  );
  const [first, last] = [slots[0] as Slot, slots.at(-1) as Slot];
  const counted = slots.length <= SLOTS_EXAMINED;
  const span = plan.reverse ? first.logicalDate - plan.from : plan.to - first.logicalDate;
  const total = counted
    ? slots.length
    : Math.floor((SLOTS_EXAMINED * span) / Math.abs(last.logicalDate - first.logicalDate)) + 1;
  return { slots, total, counted };
}

export async function previewOf(services: Services, dagId: string, plan: BackfillPlan): Promise<BackfillPreview> {
  const { factLoader, ports } = services;
  const { slots, total, counted } = await firstSlots(services, plan);
  const examined = await runsOfSlots(ports.store, dagId, slots, RUNS_EXAMINED);
  const dates = await factLoader.withFacts((fact) =>
    examined.map(({ slot, runId, run }) => ({
      logicalDate: iso(slot.logicalDate),
      action: actionFor({ dagId, runId }, run, plan, fact),
    })),
  );

  const running = dates.filter(({ action }) => isRun(action));
  const exact = counted && examined.length === slots.length;
  const reached = examined.at(-1)?.slot.logicalDate;
  const rest = plan.reverse
    ? ([plan.from, reached ?? plan.to + 1] as const)
    : ([reached === undefined ? plan.from : reached + 1, plan.to + 1] as const);
  const runs = running.length + (exact ? 0 : await estimateRuns(services, dagId, plan, rest, total - examined.length));
  return {
    slots: total,
    runs,
    exact,
    tasks: plan.tasks && [...plan.tasks],
    params: Object.keys(plan.params ?? {}),
    typicalRunId: await typicalRun(services, dagId, plan),
    dates: dates.slice(0, DATES_SHOWN),
    digest: digestOf([dagId, plan.version, plan.tasks, plan.params ?? {}, runs, running]),
  };
}
