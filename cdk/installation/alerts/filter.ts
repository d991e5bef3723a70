import { type EventPattern, Match } from 'aws-cdk-lib/aws-events';
import { ALERT_EVENTS, type AlertKind, alertKindOf, type EventDetail } from '../../../lib/spec/deploy/alerts';
import { ValueError } from '../../../lib/spec/errors';
import { flag, knownOnly, listOf, optional, text, wholeNumber } from '../../synthesis/checks';

/** An alert is sent if it matches each list that is given, and it matches a list if it has any of its values. */
export interface AlertOptions {
  /** The owner of a task that failed, or of its DAG. */
  readonly owners?: readonly string[];
  readonly tags?: readonly string[];
  /** DAGs, or their ids. */
  readonly dags?: readonly (string | { readonly id: string })[];
  /**
   * Also sends approvals and callbacks that begin to wait.
   * @default false
   */
  readonly approvals?: boolean;
  /**
   * Also sends a DAG's first success after a failure.
   * @default false
   */
  readonly recoveries?: boolean;
  /**
   * How many of the failed task's last log lines to send to Slack or a webhook, up to 50. A log can hold anything that
   * its task printed.
   * @default - none
   */
  readonly logLines?: number;
}

const OPTIONS = ['owners', 'tags', 'dags', 'approvals', 'recoveries', 'logLines'];

/** A rule's pattern may have 2,048 characters, and the rest of it takes up to 300. */
const MAX_FIELDS_LENGTH = 1_700;

/** Checked options. EventBridge applies them as `pattern`, and `DagTest` as `matches`. */
export class AlertFilter {
  readonly logLines: number | undefined;
  private readonly kinds: readonly AlertKind[];
  private readonly fields: Readonly<Partial<Record<'owners' | 'tags' | 'dagId', readonly string[]>>>;

  /** `dagId` is that of the DAG whose `alertTo` was called. */
  constructor(options: AlertOptions, dagId: string | undefined) {
    knownOnly(options, OPTIONS);
    const { owners, tags, dags, approvals = false, recoveries = false, logLines } = options;
    if (dags && dagId !== undefined)
      throw new ValueError("dags is for the orchestrator's alertTo, and this is a DAG's.");
    const ids = dags && listOf('dags', dags).map((dag) => (typeof dag === 'object' ? dag.id : dag));
    this.fields = {
      owners: values('owners', owners),
      tags: values('tags', tags),
      dagId: dagId === undefined ? values('dags', ids) : [dagId],
    };
    this.kinds = [
      'failure',
      'deadline',
      'test',
      ...(flag('approvals', approvals) ? (['approval'] as const) : []),
      ...(flag('recoveries', recoveries) ? (['recovery'] as const) : []),
    ];
    this.logLines = optional(logLines, (given) => wholeNumber('logLines', given, 1, 50));
    const length = JSON.stringify(this.fields).length;
    if (length > MAX_FIELDS_LENGTH)
      throw new ValueError(
        `owners, tags and dags come to ${length} characters, and an EventBridge rule has room for ${MAX_FIELDS_LENGTH}. Give the DAGs one tag, or call alertTo for each part of the list.`,
      );
  }

  get pattern(): EventPattern {
    const given = Object.entries(this.fields).filter(([, wanted]) => wanted);
    return {
      detailType: this.kinds.map((kind) => ALERT_EVENTS[kind]),
      // Of these events, only a run's has a state.
      detail: { state: Match.anyOf(['failed'], Match.doesNotExist()), ...Object.fromEntries(given) },
    };
  }

  matches(type: string, detail: EventDetail): boolean {
    const kind = alertKindOf(type, detail);
    const has = (field: keyof typeof this.fields): boolean =>
      this.fields[field]?.some((wanted) => [detail[field]].flat().includes(wanted)) ?? true;
    return kind !== undefined && this.kinds.includes(kind) && has('owners') && has('tags') && has('dagId');
  }
}

function values(name: string, given: readonly string[] | undefined): string[] | undefined {
  if (given?.length === 0)
    throw new ValueError(`${name} is empty, so nothing would be sent. Leave it out to send all.`);
  return optional(given, (list) => [...new Set(listOf(name, list, 100).map((value) => text(name, value, 250)))].sort());
}
