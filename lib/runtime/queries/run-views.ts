import type { AttemptRecord } from '../../engine/attempt/record';
import { bindingOf, taskOf } from '../../engine/attempt/task';
import { outputOfAttempt, previewQuestion } from '../../engine/attempt/waiting';
import { gather } from '../../engine/facts';
import { questionOf } from '../../engine/kinds/table';
import { staleIn } from '../../engine/run/data/stale';
import { errorOf } from '../../engine/run/failure';
import { itemName, type OpenRun, paramsOf } from '../../engine/run/run-scope';
import { type Instance, instanceId, isComposite, isItem, isMap } from '../../engine/run/states/instance';
import { choiceOf, shownState } from '../../engine/run/states/instance-status';
import type { TaskState } from '../../engine/states';
import { attemptBlocker } from '../../engine/why/attempt';
import type { TaskSpec } from '../../spec/dag';
import { iso } from '../../spec/time';
import type { Reader } from '../access/visibility';
import { isoIf, type ListedRun, listedRun } from '../store/listings';
import { migratedListing } from '../store/migrations';
import type { AttemptView } from '../views/attempts';
import type { TaskNode } from '../views/dags';
import type { AttemptSpan } from '../views/history';
import type { InstanceView, RunResult, RunSummary, RunView } from '../views/runs';
import type { outputIfSmall } from './outputs';

const REMOVED_SHOWN = 500;

export function taskNode(task: TaskSpec): TaskNode {
  const { id, type, group, sections, after, triggerRule, map, role, owner, docs, reads, writes } = task;
  return {
    id,
    type,
    group,
    sections,
    after: [...after],
    triggerRule,
    mapped: map !== undefined,
    role,
    owner,
    docs,
    reads,
    writes,
  };
}

export function instanceView(run: OpenRun, instance: Instance, stale: ReadonlyMap<string, Instance>): InstanceView {
  const status = run.states.get(instance);
  const items: Partial<Record<TaskState, number>> = {};
  for (const item of isMap(instance) ? run.states.inside(instance) : []) {
    const state = shownState(run.states.get(item));
    items[state] = (items[state] ?? 0) + 1;
  }
  return {
    id: instanceId(instance),
    task: instance.node.spec.id,
    state: shownState(status),
    stale: stale.has(instanceId(instance)) || undefined,
    tries: status.tries,
    name: isItem(instance) ? itemName(run, instance) : undefined,
    items: status.items === undefined ? undefined : items,
    chose: choiceOf(instance.node, status),
    error: status.error,
  };
}

export function runSummary(run: ListedRun, { fact, text }: Reader): RunSummary {
  const { failure: _failure, dataDueAt: _dataDueAt, ...summary } = migratedListing(run);
  const timezone = run.timezone ?? fact('dag', run.dagId)?.timezone ?? 'UTC';
  return { ...summary, timezone, error: text(summary.error) };
}

export function runView(run: OpenRun, revision: number, reader: Reader): RunView {
  const { record, version, states, fact } = run;
  const removed = states.removed();
  const stale = staleIn(run);
  return {
    ...runSummary(listedRun(record), reader),
    revision,
    version: record.version,
    intervalStart: iso(record.intervalStart),
    intervalEnd: iso(record.intervalEnd),
    triggeredBy: reader.text(record.triggeredBy, 'another DAG'),
    reopenedAt: isoIf(record.reopenedAt),
    failedInstance: record.failedInstance,
    params: paramsOf(record, fact),
    tasks: version.spec.tasks.map(taskNode),
    instances: states.graph.outsideMaps.map((node) => instanceView(run, { node, indices: [] }, stale)),
    removed: removed.length > 0 ? removed.slice(0, REMOVED_SHOWN) : undefined,
  };
}

export function runResult(run: OpenRun, { text }: Reader, shown: typeof outputIfSmall): RunResult {
  const tasks = gather([...run.states.walk()], (instance) => {
    const status = run.states.get(instance);
    const tries = isComposite(instance) ? 0 : status.tries;
    const result = {
      state: shownState(status),
      tries,
      ...shown(run, instance),
      error: text(errorOf(run, instance)) ?? null,
    };
    return [instanceId(instance), result] as const;
  });
  return { ...run.record.id, state: run.record.state, tasks: Object.fromEntries(tasks) };
}

export function attemptProgress({ id, phase, createdAt, ending, execution, exit }: AttemptRecord): AttemptSpan {
  return {
    instance: id.instance,
    tryNumber: id.tryNumber,
    state:
      ending?.outcome ?? (phase === 'waiting' ? 'deferred' : execution?.startedAt === undefined ? 'queued' : 'running'),
    cause: ending?.cause,
    createdAt: iso(createdAt),
    launchedAt: isoIf(execution?.launchedAt),
    startedAt: isoIf(execution?.startedAt),
    endedAt: isoIf(exit?.at ?? ending?.at),
    agent: execution?.agent && { container: execution.handle, launchedAt: iso(execution.agent.launchedAt) },
  };
}

export function attemptView(attempt: AttemptRecord, { fact, text }: Reader): AttemptView {
  const { ending, launch, execution, exit, waiting, job } = attempt;
  const question = attempt.version === undefined ? undefined : questionOf(taskOf(attempt, fact));
  const launched = launch?.request;
  const [call, request] = launched?.runner === 'function' ? [launched, undefined] : [undefined, launched];
  const isJob = call !== undefined && taskOf(attempt, fact).type === 'job';
  const input = call && 'text' in call.input ? JSON.parse(call.input.text) : undefined;
  return {
    ...attemptProgress(attempt),
    message: text(ending?.message ?? attemptBlocker(attempt, fact).message),
    exitCode: exit?.exitCode,
    retryAt: isoIf(attempt.next?.at),
    output: outputOfAttempt(attempt),
    outputLeftOut: attempt.largeOutput && true,
    hasLog: execution !== undefined,
    container: request && {
      image: bindingOf(attempt, fact).image,
      imageDigest: execution?.imageDigest,
      shell: request.shell,
      command: [...request.command],
      python: request.python && {
        function: request.python.function,
        arguments: 'text' in request.python.arguments ? JSON.parse(request.python.arguments.text) : undefined,
      },
      environment: request.environment,
      cpu: request.size.cpu,
      memoryMiB: request.size.memoryMiB,
      spot: request.spot,
    },
    function: call && !isJob ? { name: bindingOf(attempt, fact).image, input, timeoutMs: call.timeoutMs } : undefined,
    job: isJob ? { id: job?.id, link: job?.link, reason: job?.reason, input } : undefined,
    question: question && {
      ...previewQuestion(attempt),
      approvers: [...question.approvers],
      schema: question.schema,
      expiresAt: isoIf(waiting?.until),
    },
  };
}
