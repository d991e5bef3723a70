import type { Outgoing } from '../../engine/alerts/destination';
import type { Delivery } from '../../spec/deploy/alerts';
import type { Services } from './commit';
import { readLog } from './read-log';

const LINE_LENGTH = 300;

/** Sends one message to a destination, with the end of its attempt's log if that was asked for. */
export async function notify(destination: string, outgoing: Outgoing, services: Services): Promise<Delivery> {
  const { notifier } = services.ports;
  if (!notifier) return { delivered: false, reason: 'Alerts are sent only from AWS.' };
  const message = { ...outgoing.message, logLines: await lastLines(outgoing, services) };
  return notifier.send(destination, message).catch((error: unknown) => ({ delivered: false, reason: String(error) }));
}

async function lastLines({ message, logLines: limit }: Outgoing, services: Services): Promise<string[] | undefined> {
  const { kind, dagId, runId, instance, tryNumber } = message;
  if (!limit || kind !== 'failure' || !dagId || !runId || !instance || !tryNumber) return undefined;
  // The alert matters more than its log.
  const log = await readLog(services, { dagId, runId, instance, tryNumber }, { limit }).catch(() => undefined);
  return log?.lines.slice(-limit).map(({ text }) => text.slice(0, LINE_LENGTH).toWellFormed());
}
