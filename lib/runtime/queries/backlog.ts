import type { DagRecord } from '../../engine/dag/record';
import { catchesUp, nextSlot } from '../../engine/dag/schedule';
import { isPartial } from '../../engine/date-runs';
import { slotsInTurn } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { Ports } from '../ports';
import { runsOfSlots } from '../store/slot-runs';
import type { SlotsView } from '../views/dags';

const SLOTS_COUNTED = 1000;

/** Slots that catch-up has yet to reach, and that have no run. */
export async function backlogOf({ store, clock }: Ports, dag: DagRecord): Promise<SlotsView['owed']> {
  const now = clock.now();
  const slots = slotsInTurn((last) => {
    const slot = catchesUp(dag) ? nextSlot(last ? { ...dag, cursor: last.runAfter } : dag) : undefined;
    return slot && slot.runAfter <= now ? slot : undefined;
  }, SLOTS_COUNTED + 1);
  const examined = await runsOfSlots(store, dag.id, slots.slice(0, SLOTS_COUNTED), 2 * SLOTS_COUNTED);
  const lacking = examined.filter(({ run }) => !run || isPartial(run));
  const unexamined = slots[examined.length];
  const first = lacking[0]?.slot ?? unexamined;
  return first && { from: iso(first.logicalDate), count: lacking.length, more: unexamined !== undefined };
}
