// Measures one shape in a process of its own, and prints seconds of CPU time.
// Usage: shapes-probe.ts SHAPE SIZE, or shapes-probe.ts reuse DEPTH
import '../../test/support/offline';
import { DefinitionError } from 'leeward';
import { DagTest } from 'leeward/testing';
import { newDag } from '../../test/support/dags';
import { defineReuse, runToSuccess, SHAPES, type Shape } from '../work/leeward-shapes';

async function cpuSeconds(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

async function play({ define, exercise = runToSuccess }: Pick<Shape, 'define' | 'exercise'>, size: number) {
  const dag = newDag();
  define(dag, size);
  await exercise(new DagTest(dag, { fillOutputs: true }));
}

async function growth(shape: Shape, size: number): Promise<{ small: number; large: number }> {
  const tenSmall = async () => {
    for (let repeat = 0; repeat < 10; repeat++) await play(shape, size / 10);
  };
  // Otherwise the smaller size would carry the cost of compiling, and flatter the larger.
  await tenSmall();
  return { small: (await cpuSeconds(tenSmall)) / 10, large: await cpuSeconds(() => play(shape, size)) };
}

async function reuse(depth: number): Promise<{ seconds: number; isRefused: boolean }> {
  let isRefused = false;
  const seconds = await cpuSeconds(() =>
    play({ define: defineReuse }, depth).catch((error: unknown) => {
      if (!(error instanceof DefinitionError)) throw error;
      isRefused = true;
    }),
  );
  return { seconds, isRefused };
}

const [name, size] = process.argv.slice(2);
const measured = name === 'reuse' ? reuse(Number(size)) : growth(SHAPES[name as keyof typeof SHAPES], Number(size));
void measured.then((result) => console.log(JSON.stringify(result)));
