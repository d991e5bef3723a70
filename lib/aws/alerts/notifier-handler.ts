import type { AlertMessage, Delivery } from '../../spec/deploy/alerts';
import { SECOND } from '../../spec/time';
import { headlineOf, slackMessage } from './slack-message';

const ANSWER_WAIT = 5 * SECOND;

/** Chat services post a webhook's `text` as markup. A space of no width breaks up a mention or a link, and does not show. */
const inert = (text: string): string => text.replaceAll('<', '‹').replace(/@|\](?=[([:])/g, '$&\u200b');

const BODIES = {
  slack: slackMessage,
  webhook: (message: AlertMessage): object => ({
    ...message,
    text: inert([headlineOf(message), message.cause].filter(Boolean).join('. ')),
  }),
};
export type DestinationKind = keyof typeof BODIES;

/** CloudWatch's event. The installation's alarms come straight here, since its scheduler may be what is wrong. */
export interface AlarmEvent {
  readonly id: string;
  readonly detail: { readonly alarmName: string; readonly configuration: { readonly description?: string } };
}

/** Posts a message to the address in a secret. Nothing that it returns or throws holds that address. */
export function notifierHandler(kind: DestinationKind, readSecret: () => Promise<string>) {
  async function deliver(message: AlertMessage): Promise<Delivery> {
    let secret: string;
    try {
      secret = await readSecret();
    } catch (error) {
      return { delivered: false, reason: `Its secret could not be read. ${String(error)}` };
    }
    const address = addressIn(secret);
    if (!address) return { delivered: false, reason: 'Its secret must hold one https:// address, and nothing else.' };
    return post(address, BODIES[kind](message));
  }

  return async (event: AlertMessage | AlarmEvent): Promise<Delivery> => {
    if (!('detail' in event)) return deliver(event);
    const { alarmName, configuration } = event.detail;
    const alarm = { id: event.id, title: `Alarm ${alarmName}`, cause: configuration.description };
    const delivery = await deliver({ ...alarm, kind: 'alarm', owners: [], tags: [], count: 1 });
    // Lambda then tries again.
    if (!delivery.delivered) throw new Error(delivery.reason);
    return delivery;
  };
}

/** Secrets Manager's console saves a secret as a JSON object by default, so one with a single value counts too. */
function addressIn(secret: string): URL | undefined {
  const text = secret.trim();
  let values: unknown[] = [text];
  try {
    if (text.startsWith('{')) values = Object.values(JSON.parse(text));
  } catch {
    return undefined;
  }
  const address = values.length === 1 ? URL.parse(String(values[0]).trim()) : null;
  return address?.protocol === 'https:' || address?.hostname === '127.0.0.1' ? address : undefined;
}

async function post(address: URL, body: object): Promise<Delivery> {
  const headers = new Headers({ 'Content-Type': 'application/json' });
  if (address.username) {
    const login = decodeURIComponent(`${address.username}:${address.password}`);
    headers.set('Authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    [address.username, address.password] = ['', ''];
  }
  try {
    const signal = AbortSignal.timeout(ANSWER_WAIT);
    const reply = await fetch(address, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
      redirect: 'manual',
      signal,
    });
    if (reply.ok) return { delivered: true };
    // Slack's errors are words such as "channel_is_archived". A longer reply might quote the address.
    const word = /^[a-z_]{1,40}$/.exec((await reply.text()).trim())?.[0];
    const retryAfterMs = Number(reply.headers.get('Retry-After')) * SECOND || undefined;
    return { delivered: false, reason: `It answered ${[reply.status, word].filter(Boolean).join(' ')}.`, retryAfterMs };
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return { delivered: false, reason: `It could not be reached (${cause?.code ?? name}).` };
  }
}
