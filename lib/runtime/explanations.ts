import type { DagRecord } from '../engine/dag/record';
import { nextSlot } from '../engine/dag/schedule';
import { openRun } from '../engine/values/run-scope';
import { dagBlocker } from '../engine/why/dag';
import { instanceBlocker, runBlocker } from '../engine/why/run';
import type { Instant } from '../spec/dag';
import { iso } from '../spec/time';
import { type Slot, slotDueAfter, slotDueBy } from '../spec/timetable';
import type { Services } from './commit';
import { findDag, findInstance, findRun } from './find';
import { runOrder, runsOf } from './keys';
import type { Queries } from './query-types';
import type { SlotsView } from './views/dags';
import type { WhyView } from './views/runs';

const SLOTS_AHEAD = 10;
const SLOTS_BACK = 100;
const SLOTS_COUNTED = 1000;

function slotView({ logicalDate, runAfter }: Slot): SlotsView['next'][number] {
  return { logicalDate: iso(logicalDate), runAfter: iso(runAfter) };
}

function owed(dag: DagRecord, now: Instant): SlotsView['owed'] {
  const first = dag.schedule?.catchup ? nextSlot(dag) : undefined;
  if (!first || first.runAfter > now) return undefined;
  let count = 0;
  let slot: Slot | undefined = first;
  for (; slot && slot.runAfter <= now && count < SLOTS_COUNTED; count++)
    slot = nextSlot({ ...dag, cursor: slot.runAfter });
  return { from: iso(first.logicalDate), count, more: slot !== undefined && slot.runAfter <= now };
}

export function createExplanations({
  ports: { store, clock },
  library,
  settings,
}: Services): Pick<Queries, 'why' | 'slots'> {
  async function whyRun(dagId: string, runId: string, instance?: string): Promise<WhyView> {
    const record = await findRun(store, { dagId, runId });
    return library.consult((know) => {
      const run = openRun(record, know);
      return instance === undefined
        ? runBlocker(run, clock.now())
        : instanceBlocker(run, findInstance(run, instance), clock.now());
    });
  }

  /** Slots that the schedule has gone past, or is passing while paused, and that no run has the date of. */
  async function missed({
    id,
    schedule,
    timezone,
    pause,
    cursor,
    scheduledSince,
    expiredBefore = -Infinity,
  }: DagRecord): Promise<Slot[]> {
    const passed = pause && !schedule?.catchup ? clock.now() : cursor;
    if (!schedule || passed === undefined) return [];
    const slots: Slot[] = [];
    let slot = slotDueBy(schedule, timezone, passed);
    for (
      ;
      slot && slots.length < SLOTS_BACK && slot.runAfter > scheduledSince && slot.logicalDate >= expiredBefore;
      slot = slotDueBy(schedule, timezone, slot.runAfter - 1)
    ) {
      slots.push(slot);
    }
    const [newest, oldest] = [slots[0], slots.at(-1)];
    if (!newest || !oldest) return [];
    const { items, next } = await store.list(runsOf(id), {
      from: runOrder(oldest.logicalDate),
      to: runOrder(newest.logicalDate + 1),
      reverse: true,
      limit: 1000,
    });
    const dated = new Set(items.map(({ sort }) => sort.slice(0, sort.indexOf('/') + 1)));
    return slots.filter(({ logicalDate }) => !dated.has(runOrder(logicalDate)) && runOrder(logicalDate) > (next ?? ''));
  }

  return {
    async why(dagId, runId, instance) {
      if (runId !== undefined) return whyRun(dagId, runId, instance);
      const dag = await findDag(store, dagId);
      const own = dagBlocker(dag, { now: clock.now(), settings });
      // A DAG whose runs are stuck is not waiting for its next slot.
      const unfinished =
        dag.recentRuns.findLast(({ state }) => state === 'queued') ??
        dag.recentRuns.findLast(({ state }) => state === 'running');
      if (!unfinished || own.blocker === 'pause') return own;
      const { runId: stuck } = unfinished;
      const ofRun = await whyRun(dagId, stuck);
      return { ...ofRun, message: `Run "${stuck}": ${ofRun.message}`, see: ofRun.see ?? { dagId, runId: stuck } };
    },

    async slots(dagId) {
      const dag = await findDag(store, dagId);
      const { schedule, timezone } = dag;
      const next: Slot[] = [];
      let slot = schedule && !dag.retired ? slotDueAfter(schedule, timezone, clock.now()) : undefined;
      for (; schedule && slot && next.length < SLOTS_AHEAD; slot = slotDueAfter(schedule, timezone, slot.runAfter))
        next.push(slot);
      return { next: next.map(slotView), missed: (await missed(dag)).map(slotView), owed: owed(dag, clock.now()) };
    },
  };
}
