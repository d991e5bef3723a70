import { dirname } from 'node:path';
import type { Actor } from '../runtime/access/audit';
import type { Trigger } from '../runtime/commands/triggers';
import type { Log } from '../runtime/ports';
import type { AttemptView } from '../runtime/views/attempts';
import type { VariableView } from '../runtime/views/configuration';
import type { DagSpec } from '../spec/dag';
import type { LocalManifest } from '../spec/deploy/assembly';
import { Refusal } from '../spec/errors';
import { targetOf } from './app/target';
import { withScratchRuntime } from './passive-runtime';
import { LocalConnections } from './store/connections';
import { Containers } from './store/containers';
import { sqliteBlobs } from './store/sqlite-store';
import { attachedTo } from './supervisor/attached';
import { planFor, type RunnerOptions } from './supervisor/plan';
import { runPlan } from './supervisor/run-plan';

export interface Foreground {
  /** It has one task, which needs no other. */
  readonly dag: DagSpec;
  readonly stack: LocalManifest;
  readonly trigger: Trigger;
  readonly actor: Actor;
  /** What a step finds if it asks for a variable while it runs. */
  readonly variables: readonly Pick<VariableView, 'key' | 'value'>[];
  readonly options: RunnerOptions;
  /** The app's own, for its connections. Nothing is written there. */
  readonly stateFolder: string;
  /** Where the task's standard output goes. */
  readonly stdout: NodeJS.WriteStream;
  readonly log: Log;
}

/** Makes one attempt with this process as its supervisor. The engine prepares it and judges it as it does any other. */
export function runInForeground(foreground: Foreground): Promise<AttemptView> {
  const { dag, stack, trigger, actor, variables, options, stateFolder, stdout, log } = foreground;
  const manifests = [{ ...stack, manifest: { ...stack.manifest, dags: [dag] } }];
  return withScratchRuntime(manifests, { log }, async (runtime, database) => {
    for (const { key, value } of variables) await runtime.setVariable(key, { value }, actor);
    const { runId } = await runtime.trigger(dag.id, { ...trigger, immediately: true }, actor);
    await runtime.settle();
    const containers = new Containers(database);
    const [token] = containers.nextToStart({ where: 'TRUE', values: [] }, 1).tokens;
    if (token !== undefined) {
      const request = containers.request(token);
      const sources = {
        blobs: sqliteBlobs(database),
        connections: new LocalConnections(stateFolder),
        stateFolder: dirname(database.file),
      };
      const plan = await planFor(request, stack.containers[targetOf(request).path], sources, options);
      const ending =
        'cause' in plan
          ? plan
          : await runPlan(plan, dirname(database.file), {
              stop: new AbortController().signal,
              running: (cleanup, imageDigest) => containers.markRunning(token, cleanup, imageDigest),
              attached: attachedTo(stdout, request.hasOutput && !request.python),
              ask: (question) => runtime.answerStep(request.attempt, question),
            });
      containers.end(token, ending);
      await runtime.report(request.attempt, containers.report(token));
      await runtime.settle();
    }
    const [attempt] = (await runtime.attempts({ dagId: dag.id, runId }, dag.tasks[0]?.id ?? '', { limit: 1 })).items;
    if (!attempt) throw new Error(`The test run of "${dag.id}" made no attempt.`);
    if (token === undefined) throw new Refusal('invalid', attempt.message ?? 'It could not start.');
    return attempt;
  });
}
