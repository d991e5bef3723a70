import type { Facts } from '../../engine/facts';
import { isSuccess, reachesFurther } from '../../engine/run/data/previous';
import type { RunRecord } from '../../engine/run/record';
import type { DagSpec } from '../../spec/dag';
import type { Store } from '../ports';
import { runOrder, runsOf } from './keys';
import { recordsIn } from './stored';

/** Reads back from a date, in pages that grow, since the success is nearly always among the first. */
export async function findPreviousSuccess(
  store: Store,
  { dagId, logicalDate, task }: Facts['previousSuccess']['about'],
  specOf: (version: string) => Promise<DagSpec>,
): Promise<RunRecord | undefined> {
  let best: RunRecord | undefined;
  let after: string | undefined = runOrder(logicalDate);
  for (let limit = 3; after !== undefined; limit = Math.min(4 * limit, 500)) {
    const page = await store.list(runsOf(dagId), { after, reverse: true, limit });
    for (const run of recordsIn<'run'>(page.items)) {
      if (best && run.logicalDate < best.intervalStart) return best;
      if ((!best || reachesFurther(run, best)) && isSuccess(run, task, await specOf(run.version))) best = run;
    }
    after = page.next;
  }
  return best;
}
