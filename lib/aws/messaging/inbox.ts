import * as z from 'zod';
import { type AttemptId, attemptIdFrom, type ContainerReport, type FleetId } from '../../engine/launch';
import type { Key } from '../../runtime/ports';
import type { Instant } from '../../spec/dag';
import { AGENT_VARIABLES } from '../../spec/deploy/agent';
import { type AlertTarget, alertOf, type RaisedAlert } from '../../spec/deploy/alerts';
import { installationNames, MAIN_CONTAINER } from '../../spec/deploy/deployment';
import { parseExact } from '../../spec/values/exact-json';
import type { JsonObject } from '../../spec/values/json';
import { agentNamed } from '../runners/fargate/agent-name';
import { ecsTask, reportOf } from '../runners/fargate/ecs-reports';

export type InboxMessage =
  | { readonly kind: 'wake'; readonly key: Key }
  | { readonly kind: 'alert'; readonly target: AlertTarget; readonly raised: RaisedAlert }
  | { readonly kind: 'event'; readonly dagId: string; readonly event: JsonObject; readonly flaw?: string }
  | { readonly kind: 'agent'; readonly fleet: FleetId; readonly report: ContainerReport }
  | { readonly kind: 'report'; readonly attempt: AttemptId; readonly report: ContainerReport };

const body = z.union([
  z.object({ wake: z.object({ partition: z.string().min(1), sort: z.string().min(1) }) }),
  z.object({ startDag: z.string(), event: z.looseObject({}) }),
  z.object({
    alertTo: z.object({ destination: z.string(), label: z.string(), logLines: z.number().optional() }),
    event: z.object({ 'detail-type': z.string(), detail: z.looseObject({}) }),
  }),
  z.object({ source: z.literal('aws.ecs'), detail: ecsTask }),
]);

/** Reads a timer, a task event, an alert or an event for a DAG from the queue, and throws for anything else. */
export function readMessage(text: string, installation: string, now: Instant): InboxMessage {
  const json = JSON.parse(text);
  const { data } = body.safeParse(json);
  if (!data) throw new Error('The message is neither a timer nor an ECS task event.');
  if ('wake' in data) return { kind: 'wake', key: data.wake };
  if ('alertTo' in data) {
    const raised = alertOf(data.event['detail-type'], data.event.detail);
    if (!raised)
      throw new Error(`A rule of alertTo matched a "${data.event['detail-type']}" event, which is no alert.`);
    return { kind: 'alert', target: data.alertTo, raised };
  }
  if ('startDag' in data) return { kind: 'event', dagId: data.startDag, event: json.event, flaw: flawIn(text) };

  // An event can arrive before its task's ARN is stored, so it is matched by what it carries.
  const { startedBy, overrides, taskArn } = data.detail;
  const { startedByPrefix } = installationNames(installation);
  const variables = overrides?.containerOverrides?.find(({ name }) => name === MAIN_CONTAINER)?.environment ?? [];
  const environment = Object.fromEntries(variables.map(({ name, value }) => [name, value]));
  const [attempt, agent] = [attemptIdFrom(environment), environment[AGENT_VARIABLES.container]];
  if (startedBy?.startsWith(startedByPrefix)) {
    const report = reportOf(data.detail, startedBy.slice(startedByPrefix.length), now);
    if (attempt) return { kind: 'report', attempt, report };
    if (agent) return { kind: 'agent', fleet: agentNamed(agent).fleet, report };
  }
  throw new Error(`The task ${taskArn} was not started by this installation.`);
}

/** Says why an event cannot become a run's parameters exactly as it was sent, if it cannot. */
function flawIn(text: string): string | undefined {
  try {
    parseExact(text);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
