import type { Duration } from 'aws-cdk-lib';
import { readAll } from '../client/pages';
import type { RunId } from '../engine/launch';
import { hasEnded } from '../engine/run/lifecycle';
import type { Selection } from '../engine/run/record';
import type { RunState, TaskState } from '../engine/states';
import type { Actor } from '../runtime/access/audit';
import type { Answer, Cancel, Clear, Mark } from '../runtime/commands/repairs';
import { findRun } from '../runtime/store/find';
import type { InstanceView, RepairView, RunResult, WhyView } from '../runtime/views/runs';
import { DAY } from '../spec/time';
import type { Launch } from './stub-runner';
import type { World } from './world';

export const TESTER: Actor = { name: 'tester', groups: [] };

/** A run as it stood at one moment. */
export interface RunOutcome {
  readonly runId: string;
  readonly state: RunState;
  /** Why it failed. */
  readonly error?: string;
  /** Each instance's state, tries, output and error. */
  readonly tasks: RunResult['tasks'];
  readonly states: Readonly<Record<string, TaskState>>;
  /** The instances that used a result which has since been redone. */
  readonly stale: readonly string[];
  /** Its containers, in the order in which they started. */
  readonly launches: readonly Launch[];
  /** The instance of each launch. */
  readonly order: readonly string[];
}

/** A run under test, for steering by hand. Time stands still unless `finish` or the test's `advance` moves it. */
export class TestRun {
  constructor(
    private readonly world: World,
    readonly id: RunId,
  ) {}

  /** Moves time on until the run has ended, or for at most 30 days, as when it waits for an answer. */
  async finish(limit?: Duration): Promise<RunOutcome> {
    const { clock, store } = this.world;
    await this.world.runUntil(clock.now() + (limit?.toMilliseconds() ?? 30 * DAY), async () =>
      hasEnded(await findRun(store, this.id)),
    );
    return this.outcome();
  }

  async outcome(): Promise<RunOutcome> {
    const { runtime, runner } = this.world;
    const { runId, state, tasks } = await runtime.result(this.id);
    const launches = runner.launches.filter((launch) => launch.runId === runId && launch.dagId === this.id.dagId);
    return {
      runId,
      state,
      error: (await runtime.run(this.id)).error,
      tasks,
      states: Object.fromEntries(Object.entries(tasks).map(([id, task]) => [id, task.state])),
      stale: await this.stale(),
      launches,
      order: launches.map(({ instance }) => instance),
    };
  }

  /** What the run, or one instance in it, is waiting for, or why it ended as it did. */
  why(instance?: string): Promise<WhyView> {
    return this.world.runtime.why(this.id.dagId, this.id.runId, instance);
  }

  /** Approves an approval, or reports to a callback. `accept: false` rejects it. */
  answer(instance: string, options: Pick<Answer, 'accept' | 'value'> & { by?: string; groups?: string[] } = {}) {
    const { by = TESTER.name, groups = [], ...answer } = options;
    return this.settled(this.world.runtime.answer(this.id, instance, answer, { name: by, groups }));
  }

  /** Its teardowns still run, unless `force`. */
  cancel(options: Cancel = {}): Promise<RepairView> {
    return this.settled(this.world.runtime.cancel(this.id, TESTER, options));
  }

  clear(tasks: Selection, options: Omit<Clear, 'tasks'> = {}): Promise<RepairView> {
    return this.settled(this.world.runtime.clear(this.id, { ...options, tasks }, TESTER));
  }

  mark(tasks: Selection, state: Mark['state'], options: Omit<Mark, 'tasks' | 'state'> = {}): Promise<RepairView> {
    return this.settled(this.world.runtime.mark(this.id, { ...options, tasks, state }, TESTER));
  }

  private async stale(): Promise<string[]> {
    const { runtime } = this.world;
    const under = async (instances: readonly InstanceView[]): Promise<string[]> => {
      const lists = instances
        .filter(({ stale }) => stale)
        .map(async ({ id }) => {
          const inside = await readAll((after) => runtime.instances(this.id, id, { after, limit: 1000 }));
          return inside.length > 0 ? under(inside) : [id];
        });
      return [...new Set((await Promise.all(lists)).flat())];
    };
    return under((await runtime.run(this.id)).instances);
  }

  private async settled<T>(command: Promise<T>): Promise<T> {
    const result = await command;
    await this.world.runUntil(this.world.clock.now());
    return result;
  }
}
