import { BatchWriteItemCommand, type DynamoDBClient } from '@aws-sdk/client-dynamodb';
import pMap from 'p-map';
import { chunks } from '../lib/aws/chunks';
import { toAttributes } from '../lib/aws/store/dynamo-items';
import type { AttemptRecord } from '../lib/engine/attempt/record';
import type { DagRecord } from '../lib/engine/dag/record';
import type { RunRecord } from '../lib/engine/run/record';
import { slotRunId } from '../lib/engine/run-id';
import type { Item, Ports } from '../lib/runtime/ports';
import { createRuntime } from '../lib/runtime/runtime';
import { findDag, findRun } from '../lib/runtime/store/find';
import { keyOf } from '../lib/runtime/store/keys';
import { listingOf } from '../lib/runtime/store/listings';
import { STORE_FORMAT } from '../lib/runtime/store/migrations';
import { readRecord, type Stored } from '../lib/runtime/store/stored';
import type { DagSpec } from '../lib/spec/dag';
import { DAY, MINUTE } from '../lib/spec/time';
import { compileDags } from '../lib/testing/compile';
import { MemoryStore } from '../lib/testing/memory-store';
import { World } from '../lib/testing/world';
import { newDag } from '../test/support/dags';

export const DAGS = 5000;
export const RUNS_PER_DAG = 20;

export const dagIdOf = (index: number): string => `pipeline_${String(index).padStart(4, '0')}`;

function template() {
  const dag = newDag({ schedule: '0 6 * * *', description: 'Loads a day of orders into the warehouse' });
  const extract = dag.task('extract', { command: ['extract'] });
  dag.task('load', { command: ['load'], after: [dag.task('transform', { command: ['transform'], after: [extract] })] });
  return compileDags([dag]);
}

/** The record of a run that the real engine has taken to its end, and that of its first attempt. */
async function playedRun({ manifest, bindings }: ReturnType<typeof template>, exitCode: number) {
  const world = new World(0, { schedules: false }, () => ({ exitCode }));
  await world.runtime.register('Bench', manifest, bindings);
  const { dagId, runId } = await world.runtime.trigger('demo', {}, { name: 'bench', groups: [] });
  await world.runUntil(DAY);
  const attempt = await readRecord(world.store, 'attempt', { dagId, runId, instance: 'extract', tryNumber: 1 });
  if (!attempt) throw new Error('The run made no attempt at "extract".');
  return { run: await findRun(world.store, { dagId, runId }), attempt };
}

function itemOf(address: Stored['address'], record: Stored['record']): Item {
  const body: Stored = { format: STORE_FORMAT, address, record, outbox: [] };
  return { ...keyOf(address), revision: 1, body, ...listingOf(body) };
}

/**
 * Fills the table. DAGs are registered in memory, runs are copies of two real ones, and both are written in batches.
 * One DAG in five has the tag `tier-0`, one in fifty is kept to the role Finance, and one run in 23 has failed.
 */
export async function loadFleet(client: DynamoDBClient, table: string, ports: Ports): Promise<void> {
  const compiled = template();
  const [succeeded, failed] = await Promise.all([playedRun(compiled, 0), playedRun(compiled, 1)]);
  const dags = Array.from({ length: DAGS }).flatMap((_, index) =>
    compiled.manifest.dags.map(
      (spec): DagSpec => ({
        ...spec,
        id: dagIdOf(index),
        owner: `team-${index % 40}`,
        tags: ['orders', `tier-${index % 5}`],
        access: index % 50 === 0 ? { read: [], write: ['Finance'] } : undefined,
      }),
    ),
  );
  const store = new MemoryStore();
  const staging = createRuntime({ ...ports, store }, { role: 'scheduler', schedules: true });
  await staging.register('Bench', { ...compiled.manifest, dags }, compiled.bindings);
  await staging.settle();

  const now = ports.clock.now();
  async function load({ id: dagId }: DagSpec, index: number): Promise<void> {
    const registered = await findDag(store, dagId);
    const runs = Array.from({ length: RUNS_PER_DAG }, (_, age): RunRecord => {
      const logicalDate = now - age * DAY - (index + 600) * 1000;
      return {
        ...((index + age) % 23 === 0 ? failed : succeeded).run,
        id: { dagId, runId: slotRunId(logicalDate) },
        version: registered.version,
        logicalDate,
        createdAt: logicalDate,
        startedAt: logicalDate,
        endedAt: logicalDate + 5 * MINUTE,
      };
    });
    const recentRuns = runs.slice(0, 10).map(({ id, state, sequence }) => ({ runId: id.runId, state, sequence }));
    const dag: DagRecord = { ...registered, recentRuns };
    // The list of what needs attention reads the log of the attempt that failed a run.
    const attempts = runs
      .filter(({ state }) => state === 'failed')
      .map(({ id, version }): AttemptRecord => ({ ...failed.attempt, id: { ...failed.attempt.id, ...id }, version }));
    const items = [
      ...attempts.map((attempt) => itemOf({ kind: 'attempt', id: attempt.id }, attempt)),
      itemOf({ kind: 'dag', id: dagId }, dag),
      ...runs.map((run) => itemOf({ kind: 'run', id: run.id }, run)),
    ];
    for (const batch of chunks(items, 25)) {
      const requests = batch.map((item) => ({ PutRequest: { Item: toAttributes(item) } }));
      await client.send(new BatchWriteItemCommand({ RequestItems: { [table]: requests } }));
    }
  }
  await pMap(dags, load, { concurrency: 8 });
}
