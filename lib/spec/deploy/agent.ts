import type { WarmSpec } from '../dag';
import { MINUTE } from '../time';

// What the constructs, the agent and the deployed functions must agree on. A deployed agent may be older than its installation.

export const DEFAULT_WARM: WarmSpec = { maxContainers: 8, idleMs: MINUTE };

/** The key in `EcsTarget.taskDefinitions` of the definition whose entry point is the agent. */
export const AGENT_VARIANT = 'Agent';

/** Set for each launch of the agent. None is a secret. */
export const AGENT_VARIABLES = {
  /** Names the container to Leeward. The agent only passes it back. */
  container: 'LEEWARD_AGENT_CONTAINER',
  /** The name of the function to call. */
  api: 'LEEWARD_AGENT_API',
} as const;

/** The agent exits with this code when it has given up on reaching Leeward. */
export const UNREACHABLE_EXIT_CODE = 69;

/** An idle agent may read this one attribute, of the items whose partition key has this prefix. */
export const BELL = { partitionPrefix: 'fleet/', attribute: 'summary' } as const;

/**
 * The item in which an agent notes how far it has got with a batch. The rest of its partition key is the `aws:userid` of
 * its task, so one policy confines every task to its own. It may not be written once it has `closedBy`.
 */
export const NOTES = { partitionPrefix: 'notes/', sort: 'notes', closedBy: 'summary' } as const;

/** An agent's proof of identity is this call to its Region's STS, which it signs and Leeward then makes. */
export const IDENTITY_CALL = {
  body: 'Action=GetCallerIdentity&Version=2011-06-15',
  contentType: 'application/x-www-form-urlencoded',
  /** It is signed, and holds the name of the function, so that a proof made for anyone else is of no use here. */
  audienceHeader: 'x-leeward-audience',
} as const;

/** Each step has a stream of its own in its container's log group. */
export function stepLogStream(logPrefix: string, token: string): string {
  return `${logPrefix}/step/${token}`;
}
