import { readAll } from '../../lib/client/pages';
import type { RunId } from '../../lib/engine/launch';
import type { RunResult, RunSummary } from '../../lib/runtime/views/runs';
import { type Plan, type Shape, tasksIn } from '../plan';
import { repeat, until } from '../support/timing';

/** The API's client, or a runtime. */
interface Driver {
  trigger(dagId: string): Promise<RunId>;
  runs(filter: { dagId: string; limit: number }): Promise<{ items: readonly RunSummary[] }>;
  result(run: RunId): Promise<RunResult>;
}

export function checkSucceeded({ dagId, state, tasks }: RunResult, expected: number): void {
  const succeeded = Object.values(tasks).filter((task) => task.state === 'success' && task.tries === 1).length;
  if (state !== 'success' || succeeded !== expected)
    throw new Error(`${dagId} ended as ${state}, with ${succeeded} of ${expected} tasks succeeding at the first try.`);
}

/** From before the trigger is sent to the end that the run records. */
export async function timeRuns(driver: Driver, plan: Plan): Promise<{ chain: number[]; fan: number[] }> {
  async function timeRun(dagId: Shape): Promise<number> {
    const began = Date.now();
    const { runId } = await driver.trigger(dagId);
    const endedAt = await until(`Leeward to run ${dagId}`, 250, async () => {
      const { items } = await driver.runs({ dagId, limit: 1 });
      return items.find((run) => run.runId === runId)?.endedAt;
    });
    checkSucceeded(await driver.result({ dagId, runId }), tasksIn(dagId, plan));
    return (Date.parse(endedAt) - began) / 1000;
  }

  await timeRun('three');
  const chain = await repeat(plan.repeats, () => timeRun('chain'));
  return { chain, fan: await repeat(plan.repeats, () => timeRun('fan')) };
}

export async function countDags(lister: {
  dags(page: { limit: number; after?: string }): Promise<{ items: readonly unknown[]; next?: string }>;
}): Promise<number> {
  return (await readAll((after) => lister.dags({ limit: 500, after }))).length;
}
