import { isDeepStrictEqual } from 'node:util';
import { workOf } from '../../engine/attempt/task';
import { kindOf } from '../../engine/kinds/table';
import type { Node } from '../../engine/run/graph';
import type { RunRecord } from '../../engine/run/record';
import { paramsOf } from '../../engine/run/run-scope';
import { instanceId } from '../../engine/run/states/instance';
import { shownState } from '../../engine/run/states/instance-status';
import { Refusal } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { isObject } from '../../spec/values/json';
import type { Services } from '../core/commit';
import { runOrder, runsOf } from '../store/keys';
import { fillPage } from '../store/paging';
import { readRecord, recordIn } from '../store/stored';
import { describeUpdates } from './assets';
import { type Asker, ids, integer, optional, question, type RunStates, text } from './question';
import { instanceAt, instancesOf, mapIndexOf, RUN, reachRun } from './reach';

function summaryOf(run: RunRecord) {
  const { id, type, state, logicalDate, intervalStart, intervalEnd, runAfter, startedAt, endedAt, triggeredBy } = run;
  const user = type === 'manual' && typeof triggeredBy === 'string' ? triggeredBy : undefined;
  return { ...id, type, state, logicalDate, intervalStart, intervalEnd, runAfter, startedAt, endedAt, user };
}

/** As in Airflow, a task whose map has no items has one instance, which has the state of that map. */
function instancesIn(asker: Asker, run: RunStates, tasks: readonly string[] | undefined) {
  const { states } = run;
  const nodes = tasks?.flatMap((task) => states.graph.byId.get(task) ?? []) ?? [...states.graph.byId.values()];
  return nodes
    .filter(({ spec }) => kindOf(spec).mode !== 'group')
    .flatMap((node) => {
      const items = instancesOf(states, node);
      return (items.length > 0 ? items : [{ node: outermostMap(node), indices: [] }]).map((instance) => {
        const status = states.get(instance);
        // Its run may not have heard yet that the asker has started.
        const isAsker = run === asker && instanceId(instance) === asker.attempt.instance;
        return {
          task: node.spec.id,
          mapIndex: mapIndexOf(instance),
          state: isAsker ? 'running' : shownState(status),
          tries: status.tries,
        };
      });
    });
}

const outermostMap = (node: Node): Node => (node.depth > 0 && node.group ? outermostMap(node.group) : node);

/** What a step may know of runs and their tasks. Times are milliseconds since the epoch. */
export function runQuestions(services: Services) {
  const { ports, factLoader } = services;

  async function detailsOf({ record, states }: RunStates) {
    const params = await factLoader.withFacts((fact) => paramsOf(record, fact));
    const declared = states.graph.spec.params?.properties;
    // A repair may have changed one that the run was not given.
    const givenParams = Object.keys(params).filter((name) => {
      if (record.givenParams?.includes(name)) return true;
      const schema = isObject(declared) ? declared[name] : undefined;
      return !isObject(schema) || !isDeepStrictEqual(schema.default, params[name]);
    });
    const assetUpdates = await describeUpdates(ports.store, record.assetUpdates ?? []);
    return { ...summaryOf(record), params, givenParams, assetUpdates };
  }

  return {
    /** The asker's own attempt and run. */
    attempt: question({}, async (asker) => {
      const { attempt } = asker;
      const stored = await readRecord(ports.store, 'attempt', attempt);
      if (!stored?.version) throw new Refusal('conflict', `"${attempt.instance}" has not started.`);
      const { retry, sensor } = await factLoader.withFacts((fact) => workOf(stored, fact));
      const { retries, since } = stored.retryState;
      return {
        run: await detailsOf(asker),
        tryNumber: attempt.tryNumber,
        retriesSpent: retries,
        retriesLeft: Math.max(0, retry.retries - retries),
        firstTriedAt: since,
        isSensor: sensor !== undefined,
        valueBytes: LIMITS.agentOutputBytes,
      };
    }),

    run: question(RUN, async (asker, asked) => detailsOf(await reachRun(services, asker, asked))),

    previousSuccess: question({}, async ({ record: { id, logicalDate } }) => {
      const run = await factLoader.withFacts((fact) => fact('previousSuccess', { dagId: id.dagId, logicalDate }));
      return run && summaryOf(run);
    }),

    /** A page of the earlier runs of the asker's DAG, latest first. */
    earlierRuns: question({ state: optional(text), after: optional(text), limit: integer }, ({ record }, asked) => {
      const to = runOrder(record.logicalDate);
      return fillPage(
        { limit: asked.limit, after: asked.after !== undefined && asked.after < to ? asked.after : undefined },
        (range) => ports.store.list(runsOf(record.id.dagId), { ...range, to, reverse: true }),
        (row) => {
          const run = recordIn<'run'>(row);
          return run && (asked.state ?? run.state) === run.state ? summaryOf(run) : undefined;
        },
      );
    }),

    /** By default, of every task. */
    instances: question({ ...RUN, tasks: optional(ids) }, async (asker, asked) =>
      instancesIn(asker, await reachRun(services, asker, asked), asked.tasks),
    ),

    instanceCount: question(
      { ...RUN, tasks: optional(ids) },
      async (asker, asked) => instancesIn(asker, await reachRun(services, asker, asked), asked.tasks).length,
    ),

    /** Of its latest try. */
    instanceTimes: question({ ...RUN, task: text, mapIndex: integer }, async (asker, asked) => {
      const { record, states } = await reachRun(services, asker, asked);
      const instance = instanceAt(states, asked.task, asked.mapIndex);
      const id = instance && { ...record.id, instance: instanceId(instance), tryNumber: states.get(instance).tries };
      const attempt = id && (await readRecord(ports.store, 'attempt', id));
      return { startedAt: attempt?.execution?.startedAt ?? attempt?.createdAt, endedAt: attempt?.ending?.at };
    }),
  };
}
