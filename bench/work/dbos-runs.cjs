const { DBOS } = require('@dbos-inc/dbos-sdk');
const { PARALLELISM, runTrue, timeEach } = require('./node-work.cjs');

const step = (work = runTrue) => DBOS.runStep(work, { name: 'true' });

async function chain(size) {
  let tasks = 0;
  for (let n = 0; n < size; n++) tasks += await step();
  return tasks;
}

async function fan(size) {
  const first = await step();
  // Steps must begin in a fixed order, so they all begin, and take turns to start their processes.
  const lanes = Array(PARALLELISM).fill(Promise.resolve());
  const inTurn = (lane) => () => {
    lanes[lane] = lanes[lane].then(runTrue);
    return lanes[lane];
  };
  const middle = await Promise.all(Array.from({ length: size }, (_, n) => step(inTurn(n % PARALLELISM))));
  return middle.reduce((sum, one) => sum + one, first) + (await step());
}

async function main() {
  const [runChain, runFan] = [DBOS.registerWorkflow(chain), DBOS.registerWorkflow(fan)];
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: `postgresql://${process.env.BENCH_ADDRESS}`,
    runAdminServer: false,
    enableOTLP: false,
    logLevel: 'warn',
  });
  await DBOS.launch();
  await timeEach((name, size) => (name === 'fan' ? runFan(size) : runChain(size)));
  await DBOS.shutdown();
}

void main();
