import { attemptMachine } from '../../engine/attempt/machine';
import { questionOf } from '../../engine/kinds/table';
import type { RunId } from '../../engine/launch';
import { digestOf } from '../../engine/preview';
import { runMachine } from '../../engine/run/machine';
import type { Repair, RunMessage, Selection } from '../../engine/run/record';
import { checkApprovals } from '../../engine/run/repairs/approvals';
import { previewRepair } from '../../engine/run/repairs/repair-preview';
import { openRun } from '../../engine/run/run-scope';
import { isComposite } from '../../engine/run/states/instance';
import { listed } from '../../engine/sentence';
import { isFinal } from '../../engine/states';
import { refusingInvalid } from '../../engine/values/evaluate';
import { Refusal } from '../../spec/errors';
import { checkJson } from '../../spec/values/check-json';
import type { Json } from '../../spec/values/json';
import type { Actor } from '../access/audit';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { findDag, findInstance, findRun } from '../store/find';
import type { RepairView } from '../views/runs';
import { command, detailOf, type Idempotency, type Previewable } from './command';

export interface Cancel extends Previewable {
  /** Also stops its teardowns, which leaves up whatever they would have removed, and gives up jobs that cannot be checked. */
  readonly force?: boolean;
}

export interface Clear extends Previewable {
  readonly tasks: Selection;
  /** True by default. */
  readonly downstream?: boolean;
  /** Only what has failed among the tasks, or inside them. */
  readonly onlyFailed?: boolean;
  /** Moves the run to the DAG's latest version. */
  readonly onLatestVersion?: boolean;
}

export interface Mark extends Previewable {
  readonly tasks: Selection;
  readonly state: 'success' | 'failed' | 'skipped';
  /** False by default. */
  readonly downstream?: boolean;
}

export interface Answer extends Previewable {
  /** False rejects it. True by default. */
  readonly accept?: boolean;
  readonly value?: Json;
  readonly note?: string;
}

export const namesOf = (tasks: Selection): string => (typeof tasks === 'string' ? tasks : listed(tasks, 5));

const repeatChangesNothing = (request: Previewable | undefined): Idempotency<RepairView> => ({
  request,
  repeat: () => ({ count: 0, changes: [], digest: digestOf([]) }),
});

export function createRepairs({ ports, factLoader, settings }: Services, dispatcher: Dispatcher) {
  const { store, clock } = ports;

  /** The preview is the real decision, made on the run as it is now and then thrown away. */
  async function carryOut(
    id: RunId,
    repair: Repair,
    actor: Actor,
    { dryRun, idempotencyKey, ifPreview }: Previewable = {},
  ): Promise<RepairView> {
    const record = await findRun(store, id);
    const request = idempotencyKey ?? clock.entropy();
    const message: RunMessage = { type: 'repair', repair, by: actor.name, request, ifPreview };
    const context = { now: clock.now(), entropy: clock.entropy(), settings };
    const preview = await factLoader.withFacts((fact) => {
      const after = runMachine.decide(id, record, message, { ...context, fact }).record ?? record;
      if (repair.action === 'mark' && !actor.isSoleUser)
        checkApprovals(openRun(record, fact).states, openRun(after, fact).states, [actor.name, ...actor.groups]);
      return previewRepair(repair, record, after, fact);
    });
    // The run checks `ifPreview` again, in the decision that it stores.
    if (!dryRun) await dispatcher.send('run', id, message);
    return preview;
  }

  return {
    /** Stops its tasks and then runs its teardowns. It is safe to repeat. */
    cancel: command({
      run: (run: RunId, actor: Actor, options?: Cancel): Promise<RepairView> =>
        carryOut(run, { action: 'cancel', force: options?.force }, actor, options),
      audit: ({ dagId, runId }, actor, request) => ({
        actor,
        action: 'cancel',
        detail: detailOf(request?.force && 'forced, with its teardowns'),
        dagId,
        runId,
      }),
      isDryRun: (_run, _actor, request) => request?.dryRun,
      idempotency: (_run, _actor, request) => repeatChangesNothing(request),
    }),

    clear: command({
      async run(
        run: RunId,
        { tasks, downstream = true, onlyFailed, onLatestVersion, ...options }: Clear,
        actor: Actor,
      ): Promise<RepairView> {
        const version = onLatestVersion ? (await findDag(store, run.dagId)).version : undefined;
        return carryOut(run, { action: 'clear', tasks, downstream, onlyFailed, version }, actor, options);
      },
      audit: ({ dagId, runId }, { tasks, downstream, onlyFailed, onLatestVersion }, actor) => ({
        actor,
        action: 'clear',
        target: namesOf(tasks),
        detail: detailOf(
          onlyFailed && 'only what failed',
          downstream !== false && 'with downstream',
          onLatestVersion && 'on the latest version',
        ),
        dagId,
        runId,
      }),
      isDryRun: (_run, request) => request.dryRun,
      idempotency: (_run, request) => repeatChangesNothing(request),
    }),

    mark: command({
      run: (run: RunId, { tasks, state, downstream = false, ...options }: Mark, actor: Actor): Promise<RepairView> =>
        carryOut(run, { action: 'mark', tasks, state, downstream }, actor, options),
      audit: ({ dagId, runId }, { tasks, state, downstream }, actor) => ({
        actor,
        action: 'mark',
        target: namesOf(tasks),
        detail: detailOf(`as ${state}`, downstream && 'with downstream'),
        dagId,
        runId,
      }),
      isDryRun: (_run, request) => request.dryRun,
      idempotency: (_run, request) => repeatChangesNothing(request),
    }),

    /** Answers an approval or a callback. `accept: false` rejects it. A dry run is refused just as the answer would be. */
    answer: command({
      async run(
        id: RunId,
        instance: string,
        { accept = true, value, note, dryRun, ifPreview }: Answer,
        { name, groups }: Actor,
      ): Promise<void> {
        const record = await findRun(store, id);
        const tryNumber = await factLoader.withFacts((fact) => {
          const run = openRun(record, fact);
          const found = findInstance(run, instance);
          const { state, tries } = run.states.get(found);
          if (isComposite(found))
            throw new Refusal('invalid', `"${instance}" has items. Answer one of them, such as "${instance}[0]".`);
          if (state === 'deferred' || (isFinal(state) && tries > 0)) return tries;
          if (questionOf(found.node.spec)?.takesEarlyAnswer && !isFinal(state)) return tries + 1;
          throw new Refusal('conflict', `"${instance}" is not waiting for an answer. Its state is ${state}.`);
        });
        const checked = refusingInvalid('value', 'The answer cannot be stored.', () =>
          value === undefined ? value : checkJson(value),
        );
        const answer = { by: name, groups, accept, value: checked, note };
        const attempt = { ...id, instance, tryNumber };
        const message = { type: 'answer', answer, version: record.version, ifPreview } as const;
        if (!dryRun) return void (await dispatcher.send('attempt', attempt, message));
        const context = { now: clock.now(), entropy: clock.entropy(), settings };
        await factLoader.withFacts((fact) =>
          attemptMachine.decide(attempt, fact('attempt', attempt), message, { ...context, fact }),
        );
      },
      audit: ({ dagId, runId }, instance, { accept }, actor) => ({
        actor,
        action: 'answer',
        target: instance,
        detail: accept === false ? 'rejected' : 'accepted',
        dagId,
        runId,
      }),
      isDryRun: (_run, _instance, request) => request.dryRun,
      idempotency: (_run, _instance, request) => ({ request, repeat: () => undefined }),
    }),
  };
}
