import { type EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Events } from '../../runtime/ports';
import type { EventDetail } from '../../spec/deploy/alerts';
import { EVENT_SOURCE } from '../../spec/deploy/deployment';
import { EVENT_TYPES } from '../../spec/deploy/events';
import { chunks } from '../chunks';

export class BusEvents implements Events {
  constructor(
    private readonly client: EventBridgeClient,
    private readonly bus: string,
    private readonly installation: string,
    private readonly consoleUrl?: string,
  ) {}

  async publish(events: readonly { readonly type: string; readonly detail: object }[]): Promise<void> {
    for (const batch of chunks(events, 10)) {
      const Entries = batch.map(({ type, detail }) => ({
        EventBusName: this.bus,
        Source: EVENT_SOURCE,
        DetailType: type,
        Detail: JSON.stringify({
          ...detail,
          // Installations may share a bus, and DAG ids.
          installation: this.installation,
          ...(this.consoleUrl && forPeople(type, detail, this.consoleUrl)),
        }),
      }));
      const reply = await this.client.send(new PutEventsCommand({ Entries }));
      if (reply.FailedEntryCount) {
        const code = reply.Entries?.find((entry) => entry.ErrorCode)?.ErrorCode;
        throw new Error(`EventBridge refused ${reply.FailedEntryCount} of ${batch.length} events: ${code}`);
      }
    }
  }
}

const MAX_SUMMARY_LENGTH = 2_000;

const NEWS: Readonly<Record<string, string>> = {
  [EVENT_TYPES.deadline]: 'deadline missed',
  [EVENT_TYPES.question]: 'awaits an answer',
  [EVENT_TYPES.recovery]: 'recovered',
  [EVENT_TYPES.test]: 'test alert',
};

/** Adds what a person needs in an alert: one sentence with the cause, and a link to its page in the console. */
export function forPeople(type: string, detail: EventDetail, consoleUrl: string): { summary: string; url: string } {
  return { summary: templateSafe(sentenceFor(type, detail)), url: linkTo(detail, consoleUrl) };
}

function sentenceFor(type: string, { dagId, runId, instance, state, error, message, prompt }: EventDetail): string {
  const subject = [`DAG ${dagId}`, runId && `run ${runId}`, instance && `task ${instance}`].filter(Boolean).join(', ');
  return `${subject}: ${NEWS[type] ?? state}. ${error ?? message ?? prompt ?? ''}`;
}

/** EventBridge does not escape what it puts into a template, so a quote or a newline would lose the alert. */
function templateSafe(text: string): string {
  return text
    .replaceAll('"', "'")
    .replaceAll('\\', '/')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .slice(0, MAX_SUMMARY_LENGTH)
    .trim()
    .toWellFormed();
}

function linkTo(
  { dagId = '', runId, failedInstance, instance = failedInstance, tryNumber }: EventDetail,
  consoleUrl: string,
): string {
  const run = runId === undefined ? '' : `/runs/${encodeURIComponent(runId)}`;
  const url = new URL(`dags/${encodeURIComponent(dagId)}${run}`, consoleUrl);
  if (instance !== undefined) url.searchParams.set('task', instance);
  if (tryNumber !== undefined) url.searchParams.set('try', String(tryNumber));
  return url.href;
}
