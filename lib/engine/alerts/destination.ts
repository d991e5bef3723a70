import type { Instant } from '../../spec/dag';
import type { Alert, AlertMessage, AlertTarget, Delivery, RaisedAlert } from '../../spec/deploy/alerts';
import { DAY, earliest, HOUR, MINUTE, SECOND } from '../../spec/time';
import type { Decision, Effect, Machine } from '../decision';

/** A message that has yet to be delivered. Its log is read only as it is sent, so that none is stored. */
export interface Outgoing {
  readonly message: AlertMessage;
  readonly logLines?: number;
  readonly since: Instant;
}

/** The alerts that have followed one with the same cause. They are sent as one message when its time is up. */
interface Group {
  readonly key: string;
  readonly until: Instant;
  readonly held?: Outgoing;
}

/** A Slack channel or a webhook. It sends one message at a time, each at least once. */
export interface DestinationRecord {
  readonly label: string;
  readonly queue: readonly Outgoing[];
  readonly groups: readonly Group[];
  /** The ids of the latest alerts, since an event can come twice. */
  readonly seen: readonly string[];
  readonly forgetAt?: Instant;
  /** Nothing is sent before this: it keeps the pace, and waits out a call that has no answer yet. */
  readonly sendAt: Instant;
  readonly lookAt?: Instant;
  readonly failing?: { readonly since: Instant; readonly reason: string; readonly tries: number };
  readonly deliveredAt?: Instant;
  /** `delivered` is absent until the destination has answered. */
  readonly lastTest?: { readonly id: string; readonly delivered?: boolean };
}

export type DestinationMessage =
  | ({ readonly type: 'alert' } & RaisedAlert & Omit<AlertTarget, 'destination'>)
  | { readonly type: 'answered'; readonly id: string; readonly delivery: Delivery };

const GROUP_TIME = 5 * MINUTE;
/** Slack takes one message a second. */
const PACE = SECOND;
const ANSWER_WAIT = MINUTE;
const FIRST_RETRY = 5 * SECOND;
const GIVE_UP = DAY;
const SEEN_KEPT = 1000;
const OTHERS_SHOWN = 9;
/** Past either of these, alerts of any cause are counted together. That bounds the record, and the noise. */
const MAX_GROUPS = 20;
const MAX_QUEUE = 30;
const OVERFLOW = 'overflow';

export const destinationMachine: Machine<'destination', DestinationRecord> = {
  decide(id, stored, message, { now }) {
    if (message.type === 'alert') {
      const record = stored ?? { label: message.label, queue: [], groups: [], seen: [], sendAt: now };
      if (record.seen.includes(message.alert.id)) return { record };
      return proceed(id, accept(record, message, now), now);
    }
    if (!stored) return { record: stored };
    if (message.type === 'answered') return proceed(id, onAnswer(stored, message, now), now);
    const { record, effects = [] } = proceed(id, stored, now);
    // A minute's warnings for a quarter of an hour raise the Faults alarm.
    const faults = record?.failing ? [fault('Alerts cannot be delivered, and are being retried', record)] : [];
    return { record, effects: [...effects, ...faults] };
  },
  wakeAt: (record) => record.lookAt,
  check: ({ queue, groups, lookAt }) => ({
    'A destination with something to send has a wake-up.': queue.length + groups.length === 0 || lookAt !== undefined,
  }),
};

function fault(message: string, { label, failing }: DestinationRecord): Effect {
  return { do: 'logFault', message, fields: { destination: label, reason: failing?.reason } };
}

function accept(
  before: DestinationRecord,
  { alert, group, label, logLines }: DestinationMessage & { type: 'alert' },
  now: Instant,
): DestinationRecord {
  const record = { ...before, label, seen: [alert.id, ...before.seen].slice(0, SEEN_KEPT), forgetAt: now + HOUR };
  const { queue, groups } = record;
  const outgoing = { message: { ...alert, count: 1 }, logLines, since: now };
  // A test goes first, so that whoever asked for it learns at once whether the destination works.
  if (alert.kind === 'test') {
    const others = queue.filter(({ message }) => message.kind !== 'test');
    return {
      ...record,
      queue: [outgoing, ...others],
      lastTest: { id: alert.id },
      sendAt: record.failing ? now : record.sendAt,
    };
  }
  const isKnown = groups.some(({ key }) => key === group);
  if (!isKnown && groups.length < MAX_GROUPS && queue.length < MAX_QUEUE)
    return { ...record, queue: [...queue, outgoing], groups: [...groups, { key: group, until: now + GROUP_TIME }] };
  const key = isKnown ? group : OVERFLOW;
  const { until = now + GROUP_TIME, held } = groups.find((each) => each.key === key) ?? {};
  const grown = { key, until, held: held ? withOneMore(held, alert) : outgoing };
  return { ...record, groups: [...groups.filter((each) => each.key !== key), grown] };
}

function withOneMore(held: Outgoing, { title, url, owners }: Alert): Outgoing {
  const { count, others = [] } = held.message;
  const message = {
    ...held.message,
    count: count + 1,
    others: [...others, { title, url }].slice(0, OTHERS_SHOWN),
    owners: [...new Set([...held.message.owners, ...owners])].slice(0, OTHERS_SHOWN + 1),
  };
  return { ...held, message };
}

function onAnswer(
  record: DestinationRecord,
  { id, delivery }: DestinationMessage & { type: 'answered' },
  now: Instant,
): DestinationRecord {
  const sent = record.queue.find(({ message }) => message.id === id);
  if (!sent) return record;
  const rest = record.queue.filter((other) => other !== sent);
  const isTest = sent.message.kind === 'test';
  const lastTest = isTest ? { id, delivered: delivery.delivered } : record.lastTest;
  if (delivery.delivered)
    return { ...record, lastTest, queue: rest, sendAt: now + PACE, deliveredAt: now, failing: undefined };
  const { since = now, tries = 0 } = record.failing ?? {};
  const waitMs = Math.min(delivery.retryAfterMs ?? Math.min(MINUTE, FIRST_RETRY * 2 ** tries), HOUR);
  // After a few tries a message goes to the back, in case it is the only one that the destination refuses.
  const queue = tries >= 3 && delivery.retryAfterMs === undefined ? [...rest, sent] : record.queue;
  const failing = { since, reason: delivery.reason, tries: tries + 1 };
  return { ...record, lastTest, queue: isTest ? rest : queue, sendAt: now + Math.max(PACE, waitMs), failing };
}

/** Queues the counts that are due, drops what is too old to send, and sends the next message if it may. */
function proceed(destination: string, before: DestinationRecord, now: Instant): Decision<DestinationRecord> {
  const effects: Effect[] = [];
  const queue = before.queue.filter(({ since }) => since + GIVE_UP > now);
  if (queue.length < before.queue.length) effects.push(fault('Alerts were given up after a day', before));
  const groups = before.groups.flatMap((group) => {
    if (group.until > now) return group;
    if (!group.held) return [];
    const hasRoom = queue.length < MAX_QUEUE;
    if (hasRoom) queue.push({ ...group.held, since: now });
    return { key: group.key, until: now + GROUP_TIME, held: hasRoom ? undefined : group.held };
  });

  const [next] = queue;
  const sends = next !== undefined && before.sendAt <= now;
  if (sends) effects.push({ do: 'notify', destination, outgoing: next });
  const sendAt = sends ? now + ANSWER_WAIT : before.sendAt;
  const forgetAt = before.forgetAt !== undefined && before.forgetAt > now ? before.forgetAt : undefined;
  const lookAt = earliest(next && Math.min(sendAt, now + MINUTE), forgetAt, ...groups.map(({ until }) => until));
  const seen = forgetAt === undefined ? [] : before.seen;
  return { record: { ...before, queue, groups, seen, forgetAt, sendAt, lookAt }, effects };
}
