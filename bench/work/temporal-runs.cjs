const { randomUUID } = require('node:crypto');
const { Client } = require('@temporalio/client');
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const { PARALLELISM, runTrue, timeEach } = require('./node-work.cjs');

async function main() {
  Runtime.install({ logger: new DefaultLogger('WARN') });
  const connection = await NativeConnection.connect({ address: process.env.BENCH_ADDRESS });
  const taskQueue = randomUUID();
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: require.resolve('./temporal-workflows.cjs'),
    activities: { runTrue },
    maxConcurrentActivityTaskExecutions: PARALLELISM,
  });
  const { workflow } = new Client({ connection });
  await worker.runUntil(() =>
    timeEach((name, size) => workflow.execute(name, { taskQueue, workflowId: randomUUID(), args: [size] })),
  );
  await connection.close();
}

void main();
