// npm run simulate -- --from SEED --seeds N
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import pMap from 'p-map';
import '../support/offline';
import { simulate } from './scenario';

/** The CDK never lets go of an app, so each process runs only so many. */
const SEEDS_IN_PROCESS = 1_000;

interface Outcome {
  readonly seed: number;
  readonly broken: readonly string[];
}

async function runSeeds(from: number, seeds: number): Promise<void> {
  for (let seed = from; seed < from + seeds; seed++) {
    const broken = await simulate(seed).catch((error: Error) => [`It crashed: ${error.stack}`]);
    await new Promise((sent) => process.send?.({ seed, broken } satisfies Outcome, sent));
  }
}

async function shareOut(from: number, seeds: number): Promise<void> {
  const count = { passed: 0, failed: 0 };
  function note({ seed, broken }: Outcome): void {
    count[broken.length > 0 ? 'failed' : 'passed']++;
    if (broken.length > 0)
      console.log(
        `FAIL seed ${seed}: ${broken
          .slice(0, 3)
          .map((line) => line.slice(0, 1_000))
          .join('\n  ')}`,
      );
    if (process.stderr.isTTY) process.stderr.write(`${count.passed + count.failed} of ${seeds}\r`);
  }
  async function runBlock(first: number): Promise<void> {
    const end = Math.min(first + SEEDS_IN_PROCESS, from + seeds);
    for (let next = first; next < end; ) {
      const child = fork(__filename, ['--from', String(next), '--seeds', String(end - next), '--child']);
      child.on('message', (outcome: Outcome) => {
        next++;
        note(outcome);
      });
      await once(child, 'close');
      if (next < end) note({ seed: next++, broken: ['It waited for ever, or its process died.'] });
    }
  }
  const blocks = Array.from({ length: Math.ceil(seeds / SEEDS_IN_PROCESS) }, (_, n) => from + n * SEEDS_IN_PROCESS);
  await pMap(blocks, runBlock, { concurrency: availableParallelism() });
  console.log(`${count.passed} passed, ${count.failed} failed`);
  process.exitCode = count.failed > 0 ? 1 : 0;
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      from: { type: 'string', default: '0' },
      seeds: { type: 'string', default: '500' },
      child: { type: 'boolean' },
    },
  });
  const [from, seeds] = [Number(values.from), Number(values.seeds)];
  if (!Number.isInteger(from) || !Number.isInteger(seeds) || seeds < 1)
    throw new Error('--from takes a whole number, and --seeds one above 0.');
  await (values.child ? runSeeds : shareOut)(from, seeds);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 2;
});
