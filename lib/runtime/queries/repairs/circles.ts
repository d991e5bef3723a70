import type { RunId } from '../../../engine/launch';
import { isSameRun } from '../../../engine/repair';
import type { Input } from '../../../engine/run/data/inputs';
import type { OpenRun } from '../../../engine/run/run-scope';
import { instanceId } from '../../../engine/run/states/instance';
import { type Redone, refreshOf } from './downstream';
import { nameOf } from './plan';

// Two runs can each need the other, as when one loads, waits for the other to check the load, and then publishes.
// A repair takes each run once, so it takes the part of one that can go first, and leaves the rest to the next refresh.

export interface Needy extends Redone {
  readonly open: OpenRun;
  /** For each stale input, the runs that must go again before it is sound. */
  readonly menders: ReadonlyMap<Input, readonly RunId[]>;
}

/** Cuts one run of each circle down to the tasks that do not need the next. */
export function breakCircles(runs: readonly Needy[]): Redone[] {
  const byName = new Map(runs.map((one) => [nameOf(one.run.id), one]));
  const parts = new Map<Needy, Redone>();
  const seen = new Set<Needy>();
  for (const start of runs) {
    const path = seen.has(start) ? [] : [{ one: start, next: 0 }];
    seen.add(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const id = top.one.needs[top.next++];
      const needed = id && byName.get(nameOf(id));
      if (!id) path.pop();
      else if (needed && !seen.has(needed)) {
        seen.add(needed);
        path.push({ one: needed, next: 0 });
      } else {
        const from = path.findIndex(({ one }) => one === needed);
        const circle = from < 0 ? [] : path.slice(from).map(({ one }) => one);
        if (circle.some((one) => parts.has(one))) continue;
        const options = circle.map((one) => [one, partBefore(one, circle)] as const);
        const [one, part] = options.find(([, { tasks }]) => tasks.length > 0) ?? [];
        if (one && part) parts.set(one, part);
      }
    }
  }
  return runs.map((one) => parts.get(one) ?? one);
}

function partBefore(whole: Needy, circle: readonly Needy[]): Redone {
  const { run, open, menders } = whole;
  const waiting = [...menders].filter(([, ids]) => ids.some((id) => circle.some((one) => isSameRun(one.run.id, id))));
  const inputs = waiting.map(([input]) => input);
  const after = refreshOf({ ...open, record: { ...run, inputs, staleMarks: undefined } });
  const tasks = whole.tasks.filter((id) => !after.tasks.includes(id));
  const held = new Set(after.instances.map(instanceId));
  return {
    ...whole,
    clear: { tasks, downstream: false },
    tasks,
    instances: whole.instances.filter((instance) => !held.has(instanceId(instance))),
    needs: [...menders].flatMap(([input, ids]) => (inputs.includes(input) ? [] : ids)),
  };
}
