import * as z from 'zod';
import type { AgentId } from '../../../runtime/agents';

// The value of `AGENT_VARIABLES.container`. It is no secret, and proves nothing.

const part = z.string().min(1).max(300);
const parts = z.tuple([part, part, part, part]);

export function agentName({ fleet: { dagId, runId, name }, token }: AgentId): string {
  return JSON.stringify([dagId, runId, name, token]);
}

export function agentNamed(text: string): AgentId {
  const [dagId, runId, name, token] = parts.parse(JSON.parse(text));
  return { fleet: { dagId, runId, name }, token };
}
