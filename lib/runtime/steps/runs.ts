import { workOf } from '../../engine/attempt/task';
import { kindOf } from '../../engine/kinds/table';
import { shownState } from '../../engine/run/instance-states';
import type { RunRecord } from '../../engine/run/record';
import { paramsOf } from '../../engine/run/run-scope';
import { Refusal } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import type { Services } from '../core/commit';
import { runOrder, runsOf } from '../store/keys';
import { fillPage } from '../store/paging';
import { readRecord, recordIn } from '../store/stored';
import { ids, integer, optional, question, type RunStates, text } from './question';
import { instancesOf, mapIndexOf, RUN, reachRun } from './reach';

function summaryOf(run: RunRecord) {
  const { id, type, state, logicalDate, intervalStart, intervalEnd, runAfter, startedAt, endedAt, triggeredBy } = run;
  const user = type === 'manual' && typeof triggeredBy === 'string' ? triggeredBy : undefined;
  return { ...id, type, state, logicalDate, intervalStart, intervalEnd, runAfter, startedAt, endedAt, user };
}

function instancesIn({ states }: RunStates, tasks: readonly string[] | undefined) {
  const nodes = tasks?.flatMap((task) => states.graph.byId.get(task) ?? []) ?? [...states.graph.byId.values()];
  return nodes.filter(({ spec }) => kindOf(spec).mode !== 'group').flatMap((node) => instancesOf(states, node));
}

/** What a step may know of runs and their tasks. Times are milliseconds since the epoch. */
export function runQuestions(services: Services) {
  const { ports, factLoader } = services;
  const detailsOf = async (run: RunRecord) => ({
    ...summaryOf(run),
    params: await factLoader.withFacts((fact) => paramsOf(run, fact)),
  });

  return {
    /** The asker's own attempt and run. */
    attempt: question({}, async ({ attempt, instance, record }) => {
      const stored = await readRecord(ports.store, 'attempt', attempt);
      if (!stored?.version) throw new Refusal('conflict', `"${attempt.instance}" has not started.`);
      const { retry, sensor } = await factLoader.withFacts((fact) => workOf(stored, fact));
      const { retries, since } = stored.retryState;
      return {
        run: await detailsOf(record),
        mapIndex: mapIndexOf(instance),
        tryNumber: attempt.tryNumber,
        retriesSpent: retries,
        retriesLeft: Math.max(0, retry.retries - retries),
        firstTriedAt: since,
        isSensor: sensor !== undefined,
        valueBytes: LIMITS.agentOutputBytes,
      };
    }),

    run: question(RUN, async (asker, asked) => detailsOf((await reachRun(services, asker, asked)).record)),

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
    instances: question({ ...RUN, tasks: optional(ids) }, async (asker, asked) => {
      const run = await reachRun(services, asker, asked);
      return instancesIn(run, asked.tasks).map((instance) => {
        const status = run.states.get(instance);
        return [instance.node.spec.id, mapIndexOf(instance), shownState(status), status.tries];
      });
    }),

    instanceCount: question({ ...RUN, tasks: optional(ids) }, async (asker, asked) => {
      return instancesIn(await reachRun(services, asker, asked), asked.tasks).length;
    }),
  };
}
