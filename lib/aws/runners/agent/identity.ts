import { LRUCache } from 'lru-cache';
import type { AgentLaunch } from '../../../runtime/agents';
import type { Clock } from '../../../runtime/ports';
import { IDENTITY_CALL } from '../../../spec/deploy/agent';
import { MINUTE, SECOND } from '../../../spec/time';
import { ecsTarget } from '../fargate/ecs-request';

// Lambda does not tell a function who invoked it. So an agent signs a GetCallerIdentity call, and STS says whose
// signature that is. ECS names a task's session after the task, and lets nobody choose that name.

export interface Identity {
  readonly arn: string;
  /** What a policy knows as `aws:userid`. */
  readonly userId: string;
}

/** Says who signed these headers, or gives undefined if STS does not accept them. It throws if STS cannot say. */
export type Identify = (headers: Readonly<Record<string, string>>) => Promise<Identity | undefined>;

const FORWARDED = ['authorization', 'x-amz-date', 'x-amz-security-token', 'x-amz-content-sha256'];
/** Well within the fifteen minutes for which STS accepts a signature. */
const REMEMBERED = 5 * MINUTE;

/** `audience` is the name of this function. Where the call goes, and what it asks, are never the agent's to say. */
export function stsIdentity(endpoint: string, audience: string, clock: Pick<Clock, 'now'>, send = fetch): Identify {
  const known = new LRUCache<string, { identity: Identity; until: number }>({ max: 2_000 });
  return async (given) => {
    const signed = /SignedHeaders=([^,\s]+)/.exec(given.authorization ?? '')?.[1]?.split(';');
    if (!signed?.includes(IDENTITY_CALL.audienceHeader)) return undefined;
    const headers = Object.fromEntries(Object.entries(given).filter(([name]) => FORWARDED.includes(name)));
    const key = JSON.stringify(headers);
    const remembered = known.get(key);
    if (remembered && remembered.until > clock.now()) return remembered.identity;
    const response = await send(endpoint, {
      method: 'POST',
      headers: {
        ...headers,
        'content-type': IDENTITY_CALL.contentType,
        [IDENTITY_CALL.audienceHeader]: audience,
      },
      body: IDENTITY_CALL.body,
      redirect: 'error',
      signal: AbortSignal.timeout(5 * SECOND),
    });
    if (response.status === 403) return undefined;
    const text = await response.text();
    // No character of either needs escaping in XML.
    const [arn, userId] = [/<Arn>([^<]+)</, /<UserId>([^<]+)</].map((field) => field.exec(text)?.[1]);
    if (!response.ok || !arn || !userId) throw new Error(`STS answered ${response.status}: ${text.slice(0, 300)}`);
    known.set(key, { identity: { arn, userId }, until: clock.now() + REMEMBERED });
    return { arn, userId };
  };
}

/** The ARN under which this launch's task, and nothing else, calls AWS. A session's ARN leaves out its role's path. */
export function sessionOf({ handle, target, taskRole }: AgentLaunch): string | undefined {
  const role = /^arn:([^:]+):iam::(\d+):role\/(?:.*\/)?([^/]+)$/.exec(
    taskRole ?? ecsTarget.parse(target).taskRole ?? '',
  );
  return role ? `arn:${role[1]}:sts::${role[2]}:assumed-role/${role[3]}/${handle.split('/').at(-1)}` : undefined;
}

/** The Region's own STS, for which agents sign. The SDK's variables can name another, as they can for every client. */
export function stsEndpoint(environment: Readonly<Record<string, string | undefined>>): string {
  const { AWS_ENDPOINT_URL_STS: own, AWS_ENDPOINT_URL: shared, AWS_REGION: region = '' } = environment;
  return own ?? shared ?? `https://sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}/`;
}
