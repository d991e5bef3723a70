import type { Dag } from '../../cdk/dag/dag';
import { DagTest, type DagTestOptions } from '../../lib/testing';
import { World } from '../../lib/testing/world';

export type EngineTest = DagTest &
  Pick<World, 'runtime' | 'ports' | 'clock' | 'store' | 'blobs' | 'runner' | 'events' | 'runUntil'>;

interface Options extends DagTestOptions {
  /** Collects the messages of the faults that are logged, which would otherwise end the test. */
  readonly faults?: string[];
}

/** A `DagTest` on a world that the caller can see, for tests of the engine that need the runtime or the store. */
export function engineTest(dag: Dag, { faults, ...options }: Options = {}): EngineTest {
  let parts = {};
  class OpenWorld extends World {
    constructor(...args: ConstructorParameters<typeof World>) {
      super(...args);
      const { runtime, ports, clock, store, blobs, runner, events } = this;
      parts = { runtime, ports, clock, store, blobs, runner, events, runUntil: this.runUntil.bind(this) };
    }

    protected override fail(error: unknown): void {
      if (faults) faults.push((error as Error).message);
      else super.fail(error);
    }
  }
  return Object.assign(new DagTest(dag, options, OpenWorld), parts) as EngineTest;
}
