import { checkPreview, digestOf } from '../../engine/preview';
import type { RepairRecord } from '../../engine/repair';
import { Refusal } from '../../spec/errors';
import { iso } from '../../spec/time';
import type { Actor, AuditTrail } from '../access/audit';
import type { DagVisibility, Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import type { Planned } from '../queries/repairs/plan';
import { planRefresh, type RefreshRequest } from '../queries/repairs/refresh';
import { findRepair, repairProgress } from '../queries/repairs/repairs';
import { noSuchDag, readDags } from '../store/find';
import type { RepairProgress, RepairStarted } from '../views/repairs';
import { command, type Previewable } from './command';

export interface RepairOptions extends Previewable {
  /** How many runs at once. */
  readonly concurrency?: number;
}

const DEFAULT_CONCURRENCY = 8;

/** The repairs of many runs. `mayClear` says on which DAGs the actor may clear tasks, and is absent for all. */
export function createRefresh(services: Services, dispatcher: Dispatcher, trail: AuditTrail, visibility: Visibility) {
  const { store, clock } = services.ports;

  /** Starts what was planned, unless it is a dry run. Each DAG that it touches gets an audit entry of its own. */
  async function start(
    { steps, preview }: Planned,
    title: string,
    options: RepairOptions,
    actor: Actor,
  ): Promise<RepairStarted> {
    const { dryRun, ifPreview, concurrency = DEFAULT_CONCURRENCY } = options;
    checkPreview(ifPreview, preview);
    if (dryRun || steps.length === 0) return preview;
    const repairId = `${iso(clock.now()).slice(0, 19).replace(/\D/g, '')}-${clock.entropy().slice(0, 10)}`;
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
    return { count: 0, runs: [], blocked: 0, more: false, digest: digestOf([]), repair };
  }

  return {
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
        return start(await planRefresh(services, request, mayClear), 'Refresh stale results', request, actor);
      },
      audit: (_request, actor) => ({ actor, action: 'refresh' }),
      isDryRun: (request) => request.dryRun,
      idempotency: (request) => ({ request, made: ({ repair }) => repair?.repairId ?? '', repeat }),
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
