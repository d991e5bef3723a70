import { checkPreview, digestOf } from '../../engine/preview';
import type { RepairRecord } from '../../engine/repair';
import { Refusal } from '../../spec/errors';
import type { Actor, AuditTrail } from '../access/audit';
import type { DagVisibility, Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { planFill } from '../queries/partitions/fill';
import type { Planned, Reach } from '../queries/repairs/plan';
import { type DateRange, planRange, type RangeRequest } from '../queries/repairs/range';
import { planRefresh, type RefreshRequest } from '../queries/repairs/refresh';
import { findRepair, repairProgress } from '../queries/repairs/repairs';
import { noSuchDag, readDags } from '../store/find';
import { REPAIRS } from '../store/keys';
import type { RepairProgress, RepairStarted } from '../views/repairs';
import { command, detailOf, type Previewable } from './command';
import { keyedId } from './keyed-id';
import { namesOf } from './repairs';

export interface RepairOptions extends Previewable {
  /** How many runs at once. */
  readonly concurrency?: number;
}

const DEFAULT_CONCURRENCY = 8;

/** The repairs of many runs. `mayClear` says on which DAGs the actor may clear tasks, and is absent for all. */
export function createRefresh(services: Services, dispatcher: Dispatcher, trail: AuditTrail, visibility: Visibility) {
  const { store } = services.ports;

  /** Starts what was planned, unless it is a dry run. Each DAG that it touches gets an audit entry of its own. */
  async function start(
    { steps, preview }: Planned,
    title: string,
    options: RepairOptions,
    actor: Actor,
  ): Promise<RepairStarted> {
    const { dryRun, ifPreview, idempotencyKey, concurrency = DEFAULT_CONCURRENCY } = options;
    const key = idempotencyKey === undefined || dryRun ? undefined : `${title} ${idempotencyKey}`;
    const { id: repairId, isRepeat } = await keyedId(services.ports, REPAIRS, key);
    if (isRepeat) return repeat(repairId);
    checkPreview(ifPreview, preview);
    if (dryRun || steps.length === 0) return preview;
    const dagIds = [...new Set(steps.map(({ run }) => run.dagId))];
    const plan = { title, by: actor.name, concurrency, dagIds };
    const repair = (await dispatcher.send('repair', repairId, { type: 'create', plan, steps })) as RepairRecord;
    await Promise.all(
      dagIds.map((dagId) =>
        trail.record(actor, { action: 'repair', dagId, target: repairId, detail: title }, async () => {}),
      ),
    );
    return { ...preview, repair: repairProgress(repair) };
  }

  async function repeat(repairId: string): Promise<RepairStarted> {
    const repair = repairId === '' ? undefined : repairProgress(await findRepair(services, visibility, repairId));
    return { count: 0, ifChanged: 0, runs: [], blocked: 0, more: false, digest: digestOf([]), repair };
  }

  const once = (request: RepairOptions) => ({
    request,
    made: ({ repair }: RepairStarted) => repair?.repairId ?? '',
    repeat,
  });

  const reachOf = (may: DagVisibility | undefined): Reach => ({
    sees: (dag) => visibility.sees(dag),
    mayChange: ({ access }) => may?.(access) ?? true,
  });

  return {
    /** Clears tasks in each run of a range of dates. */
    clearRange: command({
      async run(
        dagId: string,
        request: RangeRequest & RepairOptions,
        actor: Actor,
        mayClear?: DagVisibility,
      ): Promise<RepairStarted> {
        const { tasks, from, to } = request;
        const planned = await planRange(services, dagId, request, reachOf(mayClear));
        return start(
          planned,
          `Clear ${tasks ? namesOf(tasks) : 'all tasks'} in ${dagId}, ${from} to ${to}`,
          request,
          actor,
        );
      },
      audit: (dagId, { tasks, from, to, downstream, onlyFailed, onLatestVersion, acrossDags }, actor) => ({
        actor,
        action: 'clear_range',
        dagId,
        target: namesOf(tasks ?? 'all'),
        detail: detailOf(
          `${from} to ${to}`,
          onlyFailed && 'only what failed',
          downstream !== false && 'with downstream',
          acrossDags && 'across DAGs',
          onLatestVersion && 'on the latest version',
        ),
      }),
      isDryRun: (_dagId, request) => request.dryRun,
      idempotency: (_dagId, request) => once(request),
    }),

    /** Writes the missing partitions of a range, each after the missing partitions that it needs. */
    backfillAsset: command({
      async run(
        name: string,
        request: DateRange & RepairOptions,
        actor: Actor,
        mayBackfill?: DagVisibility,
      ): Promise<RepairStarted> {
        const planned = await planFill(services, name, request, actor.name, reachOf(mayBackfill));
        return start(planned, `Backfill ${name}, ${request.from} to ${request.to}`, request, actor);
      },
      audit: (target, { from, to }, actor) => ({ actor, action: 'backfill_asset', target, detail: `${from} to ${to}` }),
      isDryRun: (_name, request) => request.dryRun,
      idempotency: (_name, request) => once(request),
    }),

    /** Reruns all that is stale, each run once and after those that it uses. */
    refresh: command({
      async run(
        request: RefreshRequest & RepairOptions,
        actor: Actor,
        mayClear?: DagVisibility,
      ): Promise<RepairStarted> {
        const { dagId } = request;
        if (dagId !== undefined) {
          const dag = (await readDags(store, [dagId])).get(dagId);
          if (!dag || !visibility.sees(dag)) throw noSuchDag(dagId);
          if (mayClear?.(dag.access) === false) throw mayNot(actor, dagId);
        }
        const title = `Refresh stale results${dagId === undefined ? '' : ` in ${dagId}`}`;
        return start(await planRefresh(services, request, reachOf(mayClear)), title, request, actor);
      },
      audit: (_request, actor) => ({ actor, action: 'refresh' }),
      isDryRun: (request) => request.dryRun,
      idempotency: once,
    }),

    /** Pausing and cancelling both let the runs in progress finish. */
    steerRepair: command({
      async run(
        repairId: string,
        state: 'running' | 'paused' | 'cancelled',
        actor: Actor,
        mayClear?: DagVisibility,
      ): Promise<RepairProgress> {
        const { plan } = await findRepair(services, visibility, repairId);
        const closed =
          mayClear && [...(await readDags(store, plan.dagIds)).values()].find(({ access }) => !mayClear(access));
        if (closed) throw mayNot(actor, closed.id);
        return repairProgress((await dispatcher.send('repair', repairId, { type: 'steer', state })) as RepairRecord);
      },
      audit: (target, detail, actor) => ({ actor, action: 'steer_repair', target, detail }),
    }),
  };
}

function mayNot({ name }: Actor, dagId: string): Refusal {
  const remedy = "Ask its owner to name one of your roles in the DAG's access.";
  return new Refusal('forbidden', `${name} lacks the permission "clear" on DAG "${dagId}". ${remedy}`);
}
