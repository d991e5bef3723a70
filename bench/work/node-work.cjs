// What the files here that run on plain Node share.
const { spawn } = require('node:child_process');
const { once } = require('node:events');

const SIZES = { three: 3, chain: Number(process.env.BENCH_CHAIN), fan: Number(process.env.BENCH_FAN) };

/** Starts the process that every system's tasks start, and counts as one task if it succeeds. */
async function runTrue() {
  const [code] = await once(spawn('/bin/true', { stdio: 'inherit' }), 'exit');
  if (code !== 0) throw new Error(`It exited with ${code}.`);
  return 1;
}

/** Runs the workflows that the arguments name, in order, and prints the seconds that each took. */
async function timeEach(run) {
  for (const shape of process.argv.slice(2)) {
    const began = performance.now();
    const tasks = await run(shape === 'fan' ? 'fan' : 'chain', SIZES[shape]);
    console.log(JSON.stringify({ shape, tasks, seconds: (performance.now() - began) / 1000 }));
  }
}

module.exports = { PARALLELISM: Number(process.env.BENCH_PARALLELISM), runTrue, timeEach };
