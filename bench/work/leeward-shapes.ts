import { Duration } from 'aws-cdk-lib';
import { type Dag, gt, ifElse, type Ref, type Task, type TaskScope } from 'leeward';
import type { DagTest } from 'leeward/testing';
import * as z from 'zod';

export interface Shape {
  /** What `size` counts, and how those are arranged. */
  readonly words: string;
  readonly size: number;
  /** Adds the tasks. Each that declares an output gives a valid one. */
  define(dag: Dag, size: number): void;
  /** By default, one run to its end. */
  exercise?(subject: DagTest): Promise<void>;
}

const range = (length: number): number[] => Array.from({ length }, (_, n) => n);
const counter = (scope: TaskScope, id = 'count') => scope.task(id, { output: z.literal(1) });

function chain(size: number, add: (n: number, after: Task[]) => Task | Task[]): Task[] {
  return range(size).reduce<Task[]>((after, n) => [add(n, after)].flat(), []);
}

export async function runToSuccess(subject: DagTest): Promise<void> {
  const { state, error } = await subject.run();
  if (state !== 'success') throw new Error(`The run ended as ${state}. ${error}`);
}

/** Graphs in which a careless decision would visit the whole run. */
export const SHAPES = {
  gates: {
    words: 'gates in a chain',
    size: 1_000,
    define(dag, size) {
      const { output } = counter(dag);
      chain(size, (n, after) => dag.gate(`gate${n}`, { when: gt(output, 0), after }));
    },
  },
  gatedTasks: {
    words: 'gates in a chain, each on the output of a task',
    size: 1_000,
    define(dag, size) {
      chain(size, (n, after) =>
        dag.gate(`gate${n}`, { when: gt(dag.task(`task${n}`, { after, output: z.literal(1) }).output, 0) }),
      );
    },
  },
  branches: {
    words: 'branches and joins in a chain',
    size: 1_000,
    define(dag, size) {
      const { output } = counter(dag);
      chain(size, (n, after) => {
        const sides = [dag.task(`left${n}`), dag.task(`right${n}`)] as const;
        dag.branch(`branch${n}`, { cases: [{ when: gt(output, n % 2), next: sides[0] }], otherwise: sides[1], after });
        return dag.join(`join${n}`, { after: sides, triggerRule: 'none_failed_min_one_success' });
      });
    },
  },
  length: {
    words: "items that each use another map's `output.length`",
    size: 2_000,
    define(dag, size) {
      const first = dag.map('first', range(size), () => ({ output: z.literal(1) }));
      dag.map('second', range(size), () => ({ command: [first.output.length] }));
    },
  },
  groupLength: {
    words: "items that each use a mapped group's `output.length`",
    size: 2_000,
    define(dag, size) {
      const first = dag.mapGroup('first', range(size), (group, item) => ({ item, count: counter(group).output }));
      dag.map('second', range(size), () => ({ command: [first.output.length] }));
    },
  },
  innerMaps: {
    words: 'inner maps of two items',
    size: 4_000,
    define: (dag, size) =>
      void dag.mapGroup('outer', range(size), (group) => void group.map('inner', [1, 2], () => ({}))),
  },
  fanIn: {
    words: 'tasks before one join, in a group',
    size: 5_000,
    define(dag, size) {
      dag.group('all', (group) => void group.join('last', { after: range(size).map((n) => group.task(`task${n}`)) }));
    },
  },
  mappedFanIn: {
    words: 'tasks before one join, in a mapped group',
    size: 2_000,
    define(dag, size) {
      dag.mapGroup('all', [1], (group) => {
        group.join('last', { after: range(size).map((n) => group.task(`task${n}`)) });
      });
    },
  },
  mapsFanIn: {
    words: 'maps of two items before one join',
    size: 2_000,
    define: (dag, size) =>
      void dag.join('last', { after: range(size).map((n) => dag.map(`map${n}`, [1, 2], () => ({}))) }),
  },
  outputsFanIn: {
    words: 'gates that each read another output, all behind one task',
    size: 2_000,
    define(dag, size) {
      const counters = range(size).map((n) => counter(dag, `count${n}`));
      const after = dag.task('middle', { after: counters });
      for (const [n, { output }] of counters.entries()) dag.gate(`gate${n}`, { when: gt(output, 0), after });
    },
  },
  layers: {
    words: 'tasks in layers of 50, each after the whole layer before',
    size: 5_000,
    define: (dag, size) =>
      void chain(size / 50, (n, after) => range(50).map((m) => dag.task(`task${n}_${m}`, { after }))),
  },
  nestedGroups: {
    words: 'tasks in a chain, each inside nine groups',
    size: 1_000,
    define(dag, size) {
      const nest = (scope: TaskScope, depth: number): void =>
        void (depth === 0 ? scope.task('task') : scope.group('in', (group) => nest(group, depth - 1)));
      chain(size, (n, after) => dag.group(`group${n}`, (group) => nest(group, 8), { after }));
    },
  },
  waits: {
    words: 'waits in a chain',
    size: 5_000,
    define: (dag, size) => void chain(size, (n, after) => dag.wait(`wait${n}`, { for: Duration.minutes(1), after })),
  },
  parallelWaits: {
    words: 'waits side by side, each of another length',
    size: 5_000,
    define(dag, size) {
      for (const n of range(size)) dag.wait(`wait${n}`, { for: Duration.seconds(n + 1) });
    },
  },
  sensors: {
    words: 'sensors in a chain, each checked twice',
    size: 2_000,
    define: (dag, size) => void chain(size, (n, after) => dag.task(`sensor${n}`, { sensor: {}, after })),
    exercise(subject) {
      for (const id of Object.keys(subject.upstream)) subject.stub(id, [{ notReady: true }, {}]);
      return runToSuccess(subject);
    },
  },
  setups: {
    words: 'setups in a chain, each with a task and a teardown',
    size: 1_000,
    define(dag, size) {
      chain(size, (n, after) => {
        const setup = dag.task(`setup${n}`, { role: 'setup', after });
        const work = dag.task(`work${n}`, { after: setup });
        dag.task(`teardown${n}`, { role: 'teardown', after: [setup, work] });
        return work;
      });
    },
  },
  parallelSetups: {
    words: 'setups side by side, each with a task and a teardown',
    size: 1_000,
    define(dag, size) {
      for (const n of range(size)) {
        const setup = dag.task(`setup${n}`, { role: 'setup' });
        dag.task(`teardown${n}`, { role: 'teardown', after: [setup, dag.task(`work${n}`, { after: setup })] });
      }
    },
  },
  deadlines: {
    words: 'tasks in a chain, each with a deadline and a priority',
    size: 5_000,
    define(dag, size) {
      chain(size, (n, after) => dag.task(`task${n}`, { after, priority: n, deadline: Duration.hours(3 + n) }));
    },
  },
  repairs: {
    words: 'tasks in a chain of gated tasks, explained, cancelled, cleared and marked',
    size: 5_000,
    define(dag, size) {
      const { output } = counter(dag);
      chain(size / 2, (n, after) =>
        dag.task(`task${n}`, { after: dag.gate(`gate${n}`, { when: gt(output, 0), after }) }),
      );
    },
    async exercise(subject) {
      const run = await subject.start();
      await run.why();
      await run.why(Object.keys(subject.upstream).at(-1));
      await run.cancel();
      await run.finish();
      await run.clear(['count'], { downstream: true });
      await run.mark(['count'], 'success', { downstream: true });
      if ((await run.finish()).state !== 'success') throw new Error('The marked run did not succeed.');
    },
  },
} satisfies Record<string, Shape>;

/** Each level uses the one before it twice, so written out it doubles. */
export function defineReuse(dag: Dag, depth: number): void {
  const start: Ref<number> = counter(dag).output;
  dag.task('largest', { command: [range(depth).reduce((value, n) => ifElse(gt(value, n), value, n), start)] });
}
