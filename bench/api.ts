// Times the API's lists and a bulk pause through the DynamoDB adapter, on dynalite in a process of its own.
import '../test/support/offline';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpus, loadavg } from 'node:os';
import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import { App, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Storage } from '../cdk/installation/storage';
import { createApp } from '../lib/api/app';
import { DynamoStore } from '../lib/aws/store/dynamo-store';
import { type Client, createClient } from '../lib/client';
import type { Ports } from '../lib/runtime/ports';
import { createRuntime } from '../lib/runtime/runtime';
import { systemClock } from '../lib/runtime/system-clock';
import { DAY, iso } from '../lib/spec/time';
import { MemoryBlobs } from '../lib/testing/memory-blobs';
import { everyRunner } from '../lib/testing/stub-runner';
import { World } from '../lib/testing/world';
import { openIssuer } from '../test/api/open-issuer';
import { DAGS, dagIdOf, loadFleet, RUNS_PER_DAG } from './api-fleet';

const PAGE_TARGET_MS = 200;
const PAUSE_TARGET_MS = 10_000;
const SAMPLES = 9;
const TABLE = 'records';
const ROLES = ['Admin', 'Viewer', 'Finance'];

type Read = (client: Client) => Promise<{ items: readonly unknown[] }>;

const PAGES: Record<string, Read> = {
  DAGs: (client) => client.dags(),
  'DAGs, 500 a page': (client) => client.dags({ limit: 500 }),
  'DAGs by tag': (client) => client.dags({ tag: 'tier-0' }),
  'DAGs by owner': (client) => client.dags({ owner: 'team-10' }),
  'DAGs that are failing': (client) => client.dags({ state: 'failing' }),
  'DAGs by pattern': (client) => client.dags({ pattern: 'pipeline_49*' }),
  'DAGs, a search with no match': (client) => client.dags({ search: 'absent' }),
  'Runs of all DAGs': (client) => client.runs(),
  'Runs, 500 a page': (client) => client.runs({ limit: 500 }),
  'Failed runs, ten days back': (client) => client.runs({ state: 'failed', to: iso(Date.now() - 10 * DAY) }),
  'Runs by tag': (client) => client.runs({ tag: 'tier-0' }),
  'Runs, a search with no match': (client) => client.runs({ search: 'absent' }),
  "A DAG's runs": (client) => client.runs({ dagId: dagIdOf(2500) }),
  "A DAG's grid": async (client) => ({ items: (await client.grid(dagIdOf(2500))).runs }),
  Attention: async (client) => (await client.attention()).failures,
  "A DAG's audit trail": (client) => client.audit({ dagId: dagIdOf(2500) }),
};

async function timed<T>(work: () => Promise<T>): Promise<[number, T]> {
  const began = performance.now();
  const result = await work();
  return [Math.round(performance.now() - began), result];
}

async function createTable(client: DynamoDBClient): Promise<void> {
  const stack = new Stack(new App());
  new Storage(stack, 'Storage', { removalPolicy: RemovalPolicy.RETAIN, logRetention: RetentionDays.ONE_DAY });
  const [table] = Object.values(Template.fromStack(stack).findResources('AWS::DynamoDB::Table'));
  await client.send(new CreateTableCommand({ ...table?.Properties, TableName: TABLE }));
  await waitUntilTableExists({ client, maxWaitTime: 30, minDelay: 1 }, { TableName: TABLE });
}

function portsOn(client: DynamoDBClient): Ports {
  return {
    clock: systemClock,
    store: new DynamoStore(client, TABLE, systemClock),
    blobs: new MemoryBlobs(),
    // Nothing here launches a task, and no scheduler listens.
    runners: everyRunner(new World(0, { schedules: false }, () => ({})).runner),
    queue: { wake: async () => {} },
    events: { publish: async () => {} },
    log: (level, message, fields) => level !== 'info' && console.error(message, fields),
  };
}

async function pauseByTag(client: Client): Promise<number> {
  let paused = 0;
  let after: string | undefined;
  do {
    const { items, next } = await client.bulk('pause', { select: { tag: 'tier-0' }, note: 'Benchmark', after });
    paused += items.filter(({ outcome }) => outcome === 'changed').length;
    after = next;
  } while (after !== undefined);
  return paused;
}

const load = (): string => `load ${loadavg()[0]?.toFixed(1)} on ${cpus().length} cores`;

/** True if every target is met. */
async function measure(dynamo: DynamoDBClient, issuer: Awaited<ReturnType<typeof openIssuer>>): Promise<boolean> {
  const ports = portsOn(dynamo);
  await createTable(dynamo);
  const [setUpMs] = await timed(() => loadFleet(dynamo, TABLE, ports));
  console.log(`${DAGS} DAGs and ${DAGS * RUNS_PER_DAG} runs, loaded in ${Math.round(setUpMs / 1000)} s.`);
  console.log(`Node ${process.version}, ${cpus()[0]?.model}, ${load()}.`);

  const runtime = createRuntime(ports, { role: 'client', schedules: true });
  const roles = { Finance: { permissions: ['read'] } } as const;
  const app = createApp({ runtime, roles, signIn: issuer.signIn, consoleDirectory: 'dist/console' });
  const as = async (role: string): Promise<Client> =>
    createClient({
      origin: 'http://127.0.0.1',
      fetch: app.fetch,
      token: await issuer.token({ 'cognito:groups': [role] }),
    });

  const admin = await as('Admin');
  const [pauseMs, paused] = await timed(() => pauseByTag(admin).finally(() => runtime.settle()));
  console.log(`Paused ${paused} DAGs by tag in ${pauseMs} ms (target ${PAUSE_TARGET_MS}), at ${load()}.`);

  const medians: number[] = [];
  async function sample(read: Read, client: Client): Promise<string> {
    const samples: [number, Awaited<ReturnType<Read>>][] = [];
    while (samples.length < SAMPLES) samples.push(await timed(() => read(client)));
    const times = samples.map(([ms]) => ms).sort((a, b) => a - b);
    const median = times[SAMPLES >> 1] ?? Infinity;
    medians.push(median);
    return `${median} / ${times.at(-1)} ms, ${samples[0]?.[1].items.length} items`;
  }
  const table: Record<string, Record<string, string>> = {};
  for (const [name, read] of Object.entries(PAGES)) {
    const row: Record<string, string> = {};
    // That DAG is kept to Finance, so a Viewer cannot ask for it.
    for (const role of ROLES)
      if (!(role === 'Viewer' && name.startsWith("A DAG's"))) row[role] = await sample(read, await as(role));
    table[name] = row;
  }
  table['The audit trail'] = { Admin: await sample((client) => client.audit(), admin) };
  console.log(`Median / slowest of ${SAMPLES} (target ${PAGE_TARGET_MS} ms for the median), at ${load()}:`);
  console.table(table);
  return paused === DAGS / 5 && pauseMs < PAUSE_TARGET_MS && Math.max(...medians) < PAGE_TARGET_MS;
}

async function main(): Promise<void> {
  const serve = `const server = require('dynalite')({ createTableMs: 0 });
    server.listen(0, '127.0.0.1', () => process.send(server.address().port));
    process.on('disconnect', () => process.exit());`;
  const dynalite = spawn(process.execPath, ['-e', serve], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const [[port], issuer] = await Promise.all([once(dynalite, 'message'), openIssuer()]);
  try {
    const met = await measure(new DynamoDBClient({ endpoint: `http://127.0.0.1:${port}` }), issuer);
    console.log(met ? 'Every target is met.' : 'A target is missed.');
    process.exitCode = met ? 0 : 1;
  } finally {
    dynalite.kill();
    await issuer.close();
  }
}

void main();
