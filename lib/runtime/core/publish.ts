import { ownersOf } from '../../engine/alerts/owners';
import { splitInstanceId } from '../../engine/run/states/instance';
import { merged } from '../../spec/merged';
import type { Events } from '../ports';
import type { Services } from './commit';

type Event = Parameters<Events['publish']>[0][number];

interface Subject {
  readonly dagId: string;
  /** By default, the DAG's current one. */
  readonly version?: string;
  readonly instance?: string;
  readonly task?: string;
  readonly failedTasks?: readonly string[];
}

/** Publishes events with their owners and tags. Those are looked up only now, so that no outbox has to store them. */
export async function publishEvents(all: readonly Event[], { ports, factLoader }: Services): Promise<void> {
  const facts = new Map<string, unknown>();
  const labelled = all.map(async ({ type, detail: stored }) => {
    const { version, ...detail } = stored as Subject;
    const { dagId, instance, task = instance && splitInstanceId(instance).task, failedTasks = [] } = detail;
    const spec = await factLoader.withFacts((fact) => {
      const hash = version ?? fact('dag', dagId)?.version;
      return hash === undefined ? undefined : fact('version', hash).spec;
    }, facts);
    const owners = spec ? ownersOf(spec, task === undefined ? failedTasks : [task]) : [];
    return { type, detail: merged(detail, { owners, tags: spec?.tags ?? [] }) };
  });
  await ports.events.publish(await Promise.all(labelled));
}
