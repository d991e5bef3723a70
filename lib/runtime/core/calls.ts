import { type Call, type Envelope, send } from '../../engine/decision';
import type { ContainerLife } from '../../engine/fleet/record';
import type { LaunchResult } from '../../engine/launch';
import type { Instant } from '../../spec/dag';
import type { AgentContainers, Key, Ports, Runner } from '../ports';
import { BLOBS, CONTAINERS, keyOf, partsOf } from '../store/keys';
import { valueIn } from '../store/stored';
import type { Services } from './commit';
import { notify } from './notify';

const PURGE_BATCH = 100;

export function warnOf({ log }: Pick<Ports, 'log'>, what: string, key: Key, error: unknown): void {
  log('warn', `${what} failed, and will be made up for later`, { ...key, error: String(error) });
}

function agentsOf({ runners: { container } }: Ports): AgentContainers {
  if (!container.agents) throw new Error(`${container.traits.platform} runs no agents.`);
  return container.agents;
}

async function launchAt(
  at: Instant,
  key: Key,
  ports: Ports,
  launch: () => Promise<LaunchResult>,
): Promise<LaunchResult> {
  if (at > ports.clock.now()) await ports.clock.sleep(at - ports.clock.now());
  return launch().catch((error: unknown) => {
    warnOf(ports, 'A launch call', key, error);
    return { outcome: 'unknown', detail: String(error) };
  });
}

/** Makes a call that a decision asked for, and gives the message that carries its answer. */
export async function makeCall(
  call: Call,
  services: Services,
  isOutOfTime: () => boolean,
): Promise<Envelope | undefined> {
  const { ports } = services;
  const { runners, store, blobs, clock } = ports;
  switch (call.do) {
    case 'hint':
      if (call.at === undefined) return call.envelope;
      if (!isOutOfTime()) await clock.sleep(Math.max(0, call.at - clock.now()));
      return isOutOfTime() ? undefined : call.envelope;
    case 'launch': {
      const { attempt, token } = call.request;
      const runner: Runner = runners[call.request.runner];
      const result = await launchAt(call.at, keyOf({ kind: 'attempt', id: attempt }), ports, () =>
        runner.launch(call.request),
      );
      return send('attempt', attempt, { type: 'launched', token, call: call.call, result }).envelope;
    }
    case 'launchAgent': {
      const { fleet, token } = call.request;
      const result = await launchAt(call.at, keyOf({ kind: 'fleet', id: fleet }), ports, () =>
        agentsOf(ports).launch(call.request),
      );
      return send('fleet', fleet, { type: 'launched', token, call: call.call, result }).envelope;
    }
    case 'stopAgent':
      await agentsOf(ports).stop(call.handle, call.reason);
      return undefined;
    case 'inspectAgent': {
      const report = await agentsOf(ports).inspect(call.token, call.handle);
      return send('fleet', call.fleet, { type: 'report', report, asked: true }).envelope;
    }
    case 'readNotes': {
      const notes = await ports.agentNotes?.read(call.name, call.mayBeAlive);
      return send('fleet', call.fleet, { type: 'notes', token: call.token, notes }).envelope;
    }
    case 'find': {
      const askedAt = clock.now();
      const handle = await runners[call.runner].find?.(call.token);
      return send('attempt', call.attempt, { type: 'found', handle, askedAt }).envelope;
    }
    case 'purge': {
      const { items, next } = await store.list(partsOf(call.run), { limit: PURGE_BATCH });
      const rowsOf = (kind: string) => items.filter(({ sort }) => sort.startsWith(kind));
      await Promise.all(rowsOf(BLOBS).map((row) => blobs.delete(valueIn(row))));
      const notes = rowsOf(CONTAINERS).flatMap((row) => valueIn<ContainerLife>(row).closedNotes ?? []);
      await Promise.all(notes.map((name) => ports.agentNotes?.drop(name, false)));
      await Promise.all(items.map((item) => store.delete(item, item.revision)));
      // The answer would ask for the next batch. Without it, the run's own wake-up takes the purge up again.
      if (isOutOfTime()) return undefined;
      return send('run', call.run, { type: 'purge', remaining: items.length > 0 || next !== undefined }).envelope;
    }
    case 'logFault':
      ports.log('error', call.message, call.fields);
      return undefined;
    case 'notify': {
      const delivery = await notify(call.destination, call.outgoing, services);
      return send('destination', call.destination, { type: 'answered', id: call.outgoing.message.id, delivery })
        .envelope;
    }
    case 'stop':
      await runners[call.container.runner].stop(call.container, call.reason);
      return undefined;
    case 'inspect': {
      const report = await runners[call.container.runner].inspect(call.container);
      return send('attempt', call.container.attempt, { type: 'report', report, asked: true }).envelope;
    }
    case 'findOutput': {
      const { attempt, runner } = call.container;
      const search = await runners[runner]
        .findOutput(call.container, call.marker, call.stoppedAt)
        .catch((error: unknown) => {
          warnOf(ports, 'A search for an output', keyOf({ kind: 'attempt', id: attempt }), error);
          return { lines: [], complete: false };
        });
      return send('attempt', attempt, { type: 'searched', search }).envelope;
    }
  }
}
