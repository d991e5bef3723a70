import { ancestryThrough, loopError } from '../../engine/ancestry';
import type { RunClaim } from '../../engine/idempotency';
import { datesOf, instantOf } from '../../engine/intervals';
import { runParams } from '../../engine/params';
import type { NewRun, RunRecord } from '../../engine/run/record';
import { extraRunId } from '../../engine/run-id';
import type { DagSpec, Instant } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { hashOf } from '../../spec/hash';
import { isId } from '../../spec/names';
import { iso } from '../../spec/time';
import { isObject, type Json, type JsonObject } from '../../spec/values/json';
import type { Actor } from '../access/audit';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { runSummary } from '../queries/run-views';
import { findDeployed } from '../store/find';
import { listedRun } from '../store/listings';
import { readRecord } from '../store/stored';
import type { RunSummary } from '../views/runs';
import { command, detailOf, type Keyed } from './command';

export interface Trigger extends Keyed {
  readonly params?: JsonObject;
  /** An instant, or an ISO date or time. Text with no offset is read in the DAG's time zone. Now by default. */
  readonly logicalDate?: Instant | string;
  /** Start at once, whatever the pause, the run limit or the logical date. `leeward run` does. */
  readonly immediately?: boolean;
}

/** A date as the audit trail shows it: text stays as it was written. */
export const asGiven = (time: Instant | string): string => (typeof time === 'string' ? time : iso(time));

/** S3 can send one change as two events with different ids. */
const S3_IDENTITY = ['detail-type', 'detail.bucket.name', 'detail.object.key', 'detail.object.sequencer'];

/** What two events share when one is a duplicate. An event that lacks any of it is known by its id. */
function identityOf(event: JsonObject, { event: trigger }: DagSpec): string {
  const fields = trigger?.identity ?? (event.source === 'aws.s3' ? S3_IDENTITY : []);
  const step = (value: Json | undefined, key: string): Json | undefined =>
    isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  const values = fields.map((field) => field.split('.').reduce(step, event));
  return JSON.stringify(values.length > 0 && !values.includes(undefined) ? values : (event.id ?? event));
}

export function createTriggers(services: Services, dispatcher: Dispatcher, visibility: Visibility) {
  const { clock, store } = services.ports;

  /** With a key, the first run to claim it is the one that is created, however many try. */
  async function start(
    dagId: string,
    wanted: NewRun,
    key: string | undefined,
    check?: (first: RunClaim) => void,
  ): Promise<RunSummary> {
    let claim: RunClaim = {
      runId: extraRunId(wanted.type, wanted.logicalDate, clock.entropy()),
      run: key === undefined ? wanted : { ...wanted, keyed: true as const },
    };
    if (key !== undefined) {
      claim = (await dispatcher.send(
        'idempotency',
        { dagId, key: hashOf(key) },
        { type: 'claim', ...claim },
      )) as RunClaim;
      check?.(claim);
    }
    const run = await dispatcher.send('run', { dagId, runId: claim.runId }, { type: 'create', run: claim.run });
    return visibility.view((reader) => runSummary(listedRun(run as RunRecord), reader));
  }

  /** The DAGs that led to one of Leeward's own events. */
  async function ancestryOf({ source, detail }: JsonObject): Promise<string[]> {
    const { dagId, runId } = source === 'leeward' && isObject(detail) ? detail : ({} as JsonObject);
    const run =
      isId(dagId) && typeof runId === 'string'
        ? await readRecord(store, 'run', { dagId, runId: runId.slice(0, 200) })
        : undefined;
    return run ? ancestryThrough(run) : [];
  }

  async function trigger(
    dagId: string,
    { params = {}, logicalDate, idempotencyKey, immediately }: Trigger,
    actor: Actor,
  ): Promise<RunSummary> {
    const { version, spec } = await findDeployed(services, dagId);
    const now = clock.now();
    const chosen = logicalDate === undefined ? undefined : instantOf(logicalDate, spec.timezone, 'logicalDate');
    const run: NewRun = {
      ...datesOf(spec, chosen, now),
      ...(immediately && { immediate: true, runAfter: now }),
      type: 'manual',
      version,
      ...runParams(spec, params),
      triggeredBy: actor.name,
    };
    return start(dagId, run, idempotencyKey && `trigger ${idempotencyKey}`, (first) => {
      const otherDate = chosen !== undefined && first.run.logicalDate !== chosen;
      if (
        otherDate ||
        (first.run.version === version && JSON.stringify(first.run.params) !== JSON.stringify(run.params))
      ) {
        throw new Refusal(
          'conflict',
          `That idempotency key started run "${first.runId}" with another date or other parameters. Use a new key.`,
        );
      }
    });
  }

  return {
    trigger: command({
      run: trigger,
      audit: (dagId, { logicalDate }, actor) => ({
        actor,
        action: 'trigger',
        dagId,
        detail: detailOf(logicalDate !== undefined && `for ${asGiven(logicalDate)}`),
      }),
      runIdOf: ({ runId }) => runId,
      // A repeat finds the first request's run, and is compared with it once its defaults have been filled in.
      idempotency: (dagId, request, actor) => ({
        request,
        comparesRequests: true,
        repeat: () => trigger(dagId, request, actor),
      }),
    }),

    /** Starts a DAG on an EventBridge event, unless it is a duplicate. With a `flaw`, the run fails saying so. */
    async startOnEvent(dagId: string, event: JsonObject, flaw?: string): Promise<RunSummary | undefined> {
      const { version, spec } = await findDeployed(services, dagId);
      if (!spec.event)
        throw new Refusal('conflict', `DAG "${dagId}" does not start on events. Give it an event pattern.`);
      const ancestry = await ancestryOf(event);
      // The run that reports a loop has events too, and they must not go round it again.
      if (ancestry.includes(dagId) && new Set(ancestry).size < ancestry.length) return undefined;
      const triggeredBy = `${String(event.source)}: ${String(event['detail-type'])}`.slice(0, 300).toWellFormed();
      let run: NewRun = {
        ...datesOf(spec, undefined, clock.now()),
        type: 'event',
        version,
        triggeredBy,
        ancestry,
        refused: loopError(ancestry, dagId),
      };
      try {
        if (flaw !== undefined) throw new Refusal('invalid', flaw);
        run = { ...run, ...runParams(spec, event) };
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        run = {
          ...run,
          refused: `Event ${String(event.id).slice(0, 100)} matched, but could not be used. ${error.message}`,
        };
      }
      return start(dagId, run, `event ${identityOf(event, spec)}`);
    },
  };
}
