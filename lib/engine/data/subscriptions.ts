import { type Address, type Effect, type OutboxEffect, type Row, send } from '../decision';
import type { GetFact } from '../facts';
import type { Interval } from './interval';

// Whatever waits for a stretch of data, or has used it, leaves a row with its source and is told of each change there.
// The source looks for rows only after it has stored its change, and a subscriber looks at the source again after it
// has stored its row. So at least one of them sees the other, and nothing needs to poll.

/** The partitions of an asset, the runs of a DAG, or the updates that a DAG has heard of. */
export type Source = { readonly asset: string } | { readonly dagId: string } | { readonly updatesTo: string };

export interface Subscription {
  readonly source: Source;
  readonly interval: Interval;
  readonly who: Address<'run' | 'attempt'>;
}

/** What has changed. With `after`, the subscribers up to that one have been told. */
export interface News {
  readonly source: Source;
  readonly interval: Interval;
  readonly after?: string;
}

export function updatesTo(dagId: string): News {
  return { source: { updatesTo: dagId }, interval: { start: 0, end: 0 } };
}

export function tell({ who }: Subscription, { source, interval }: News): OutboxEffect {
  return who.kind === 'run'
    ? send('run', who.id, { type: 'inputChanged', source, interval })
    : send('attempt', who.id, { type: 'wake' });
}

export function subscribe(subscription: Subscription): { rows: Row[]; effects: Effect[] } {
  const { source } = subscription;
  // A DAG looks for rows only once it knows that it has some. It then asks for the second look.
  const effect =
    'dagId' in source
      ? send('dag', source.dagId, { type: 'subscribed', subscription })
      : tell(subscription, subscription);
  return { rows: [{ kind: 'subscription', value: subscription }], effects: [effect] };
}

export function unsubscribe(subscription: Subscription): OutboxEffect {
  return { do: 'deleteRow', row: { kind: 'subscription', value: subscription } };
}

/** Tells one page of subscribers. `goOn` gives the message by which the source comes back for the next. */
export function tellSubscribers(news: News, fact: GetFact, goOn: (rest: News) => Effect): Effect[] {
  const { subscriptions, next } = fact('subscriptions', news);
  const effects = subscriptions.map((subscription) => tell(subscription, news));
  return next === undefined ? effects : [...effects, goOn({ ...news, after: next })];
}
