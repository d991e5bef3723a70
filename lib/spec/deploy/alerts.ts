import { hashOf } from '../hash';
import { EVENT_TYPES } from './events';

// What a rule, the scheduler and a destination's function must agree on. A webhook's body is an `AlertMessage`.

/** The events that can become alerts, by the kind of alert. Of a run's changes, only a failure does. */
export const ALERT_EVENTS = {
  failure: EVENT_TYPES.run,
  deadline: EVENT_TYPES.deadline,
  approval: EVENT_TYPES.question,
  recovery: EVENT_TYPES.recovery,
  test: EVENT_TYPES.test,
} as const;
export type AlertKind = keyof typeof ALERT_EVENTS;

/** One thing that happened, in words for a person. */
export interface Alert {
  /** The same for each delivery of one event. */
  readonly id: string;
  readonly kind: AlertKind | 'alarm';
  readonly title: string;
  readonly cause?: string;
  readonly dagId?: string;
  readonly runId?: string;
  readonly instance?: string;
  readonly tryNumber?: number;
  /** Those of its tasks, and then its DAG's. */
  readonly owners: readonly string[];
  readonly tags: readonly string[];
  readonly url?: string;
}

/** What a destination is sent: one alert, or the first of several with a count of them all. */
export interface AlertMessage extends Alert {
  readonly count: number;
  /** A few of the others. */
  readonly others?: readonly Pick<Alert, 'title' | 'url'>[];
  readonly logLines?: readonly string[];
}

export type Delivery =
  | { readonly delivered: true }
  /** `reason` never holds the destination's address. */
  | { readonly delivered: false; readonly reason: string; readonly retryAfterMs?: number };

/** Where a rule sends its alerts. */
export interface AlertTarget {
  /** The name of the destination's function. */
  readonly destination: string;
  /** What to call it. */
  readonly label: string;
  readonly logLines?: number;
}

/** An alert, and what it has in common with the others that it is to be counted with. */
export interface RaisedAlert {
  readonly alert: Alert;
  readonly group: string;
}

export type EventDetail = Partial<
  Pick<Alert, 'dagId' | 'runId' | 'instance' | 'tryNumber' | 'owners' | 'tags' | 'url'>
> &
  Partial<
    Record<'state' | 'error' | 'message' | 'prompt' | 'task' | 'failedInstance' | 'causeDigest' | 'testId', string>
  >;

const CAUSE_LENGTH = 1_500;

const TITLES: Readonly<Record<AlertKind, (dag: string, detail: EventDetail) => string>> = {
  failure: (dag) => `${dag} failed`,
  deadline: (dag) => `${dag} missed a deadline`,
  approval: (dag, { instance }) => `${dag} waits for an answer to ${instance}`,
  recovery: (dag) => `${dag} has recovered`,
  test: (dag) => `Test alert for ${dag}`,
};

export function alertKindOf(type: string, { state = 'failed' }: EventDetail): AlertKind | undefined {
  const kinds = Object.keys(ALERT_EVENTS) as AlertKind[];
  return state === 'failed' ? kinds.find((kind) => ALERT_EVENTS[kind] === type) : undefined;
}

export function alertOf(type: string, detail: EventDetail): RaisedAlert | undefined {
  const kind = alertKindOf(type, detail);
  if (!kind) return undefined;
  const { dagId = '', runId, instance = detail.failedInstance, tryNumber, owners = [], tags = [], url } = detail;
  const id = detail.testId ?? hashOf(JSON.stringify([type, detail])).slice(0, 12);
  const cause = (detail.error ?? detail.message ?? detail.prompt)?.slice(0, CAUSE_LENGTH).toWellFormed();
  const title = TITLES[kind](dagId, detail);
  const groups: Record<AlertKind, string> = {
    failure: detail.causeDigest ?? cause ?? '',
    deadline: '',
    approval: `${dagId} ${instance?.replace(/\[\d+\]/g, '')}`,
    recovery: '',
    test: id,
  };
  return {
    alert: { id, kind, title, cause, dagId, runId, instance, tryNumber, owners, tags, url },
    group: hashOf(`${kind} ${groups[kind]}`).slice(0, 12),
  };
}
