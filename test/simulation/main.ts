// npm run simulate -- --from SEED --seeds N
import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import '../support/offline';
import './uncompressed';

/** The CDK never lets go of an app, so each process runs only so many. */
const SEEDS_IN_PROCESS = 2_500;
/** The scenarios with fixed DAGs have fewer ways to go, so few seeds play them too. */
const SMALL_SCENARIO_EVERY = 50;
/** Nearly all that a seed allocates dies young, and each core already has a process of its own. */
const V8_OPTIONS = ['--min-semi-space-size=32', '--max-semi-space-size=32', '--single-threaded-gc'];

/** Answers each seed that it is sent with the promises that were broken. */
async function serve(): Promise<void> {
  const [{ simulate: simulateDags }, { simulateOnce }, { simulateAlerts }, { storm }] = await Promise.all([
    import('./scenario'),
    import('./once-scenario'),
    import('./alerts-scenario'),
    import('../warm/storm'),
  ]);
  const simulate = async (seed: number) => {
    const broken = await simulateDags(seed);
    if (seed % SMALL_SCENARIO_EVERY === 0)
      for (const small of [simulateOnce, simulateAlerts, storm]) broken.push(...(await small(seed)));
    return broken;
  };
  // It listens only between seeds, so that one which waits for ever lets the process end.
  const ask = (broken: string[]) => process.once('message', play).send?.(broken);
  const play = (seed: number) => void simulate(seed).then(ask, (error: Error) => ask([`It crashed: ${error.stack}`]));
  ask([]);
}

/** Gives a new process one seed at a time, until there are none left, it has had its share, or it dies. */
function employ(take: () => number | undefined, note: (seed: number, broken: string[]) => void): Promise<void> {
  const child = fork(__filename, ['--child'], { execArgv: [...process.execArgv, ...V8_OPTIONS] });
  let playing: number | undefined;
  let asked = 0;
  child.on('message', (broken: string[]) => {
    if (playing !== undefined) note(playing, broken);
    playing = asked++ < SEEDS_IN_PROCESS ? take() : undefined;
    if (playing === undefined) child.disconnect();
    else child.send(playing);
  });
  return new Promise((resolve, reject) =>
    child.on('exit', () => {
      if (asked === 0) return reject(new Error('The simulation did not start.'));
      if (playing !== undefined) note(playing, ['It waited for ever, or its process died.']);
      resolve();
    }),
  );
}

async function shareOut(from: number, total: number): Promise<void> {
  const count = { passed: 0, failed: 0 };
  function note(seed: number, broken: string[]): void {
    count[broken.length > 0 ? 'failed' : 'passed']++;
    const shown = broken.slice(0, 3).map((line) => line.slice(0, 1_000));
    if (broken.length > 0) console.log(`FAIL seed ${seed}: ${shown.join('\n  ')}`);
    if (process.stderr.isTTY) process.stderr.write(`${count.passed + count.failed} of ${total}\r`);
  }
  let next = from;
  const take = () => (next < from + total ? next++ : undefined);
  async function keepCoreBusy(): Promise<void> {
    while (next < from + total) await employ(take, note);
  }
  await Promise.all(Array.from({ length: Math.min(total, availableParallelism()) }, keepCoreBusy));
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
  await (values.child ? serve() : shareOut(from, seeds));
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 2;
});
