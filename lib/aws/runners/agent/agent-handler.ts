import { LRUCache } from 'lru-cache';
import { pack, unpack } from '../../../agent/packing';
import type { AgentEvent, AgentResult, WorkReply } from '../../../engine/fleet/protocol';
import type { AgentId, Agents } from '../../../runtime/agents';
import type { Ports } from '../../../runtime/ports';
import type { Runtime } from '../../../runtime/runtime-types';
import type { StepReply } from '../../../runtime/steps';
import { SECOND } from '../../../spec/time';
import { agentNamed } from '../fargate/agent-name';
import { agentCall, agentEvent } from './agent-input';
import { type Identify, sessionOf } from './identity';

/** The agent waits for its reply, so whatever takes longer than this is left to the scheduler. */
const OWN_WORK = 2 * SECOND;

type Scheduler = Omit<Agents, 'reportAgent'> & Pick<Runtime, 'answerStep' | 'settle'>;

/** Answers one call of an agent, once it has shown that it is the task which was launched under its name. */
export function agentHandler(scheduler: Scheduler, { clock }: Pick<Ports, 'clock'>, table: string, identify: Identify) {
  const sessions = new LRUCache<string, string>({ max: 2_000 });

  async function answer(
    { container, identity, call: packed }: AgentEvent,
    handOffAt: number,
  ): Promise<WorkReply | StepReply> {
    const agent = agentNamed(container);
    const [caller, launch] = await Promise.all([identify(identity), sessions.get(container) ?? sessionFor(agent)]);
    if (caller === undefined) throw new Error("STS did not accept the agent's proof of identity.");
    if (launch === 'pending') return scheduler.agentPause(agent);
    const call = agentCall.parse(unpack(packed));
    if (launch !== caller.arn) {
      const reason =
        launch === undefined
          ? 'Leeward has no use for this container.'
          : `${caller.arn} was not launched as this container.`;
      return call.type === 'work' ? { type: 'exit', reason } : { refused: reason };
    }
    sessions.set(container, caller.arn);
    if (call.type === 'work') return scheduler.serveAgent({ ...agent, notes: caller.userId }, call, handOffAt);
    const attempt = await scheduler.attemptOfStep(agent, call.step);
    return attempt
      ? scheduler.answerStep(attempt, call.question)
      : { refused: 'This container is not running that step.' };
  }

  async function sessionFor(agent: AgentId): Promise<string | undefined> {
    const launch = await scheduler.agentLaunch(agent);
    return typeof launch === 'object' ? sessionOf(launch) : launch;
  }

  return async (event: AgentEvent): Promise<AgentResult> => {
    const handOffAt = clock.now() + OWN_WORK;
    try {
      return { reply: pack(await answer(agentEvent.parse(event), handOffAt)), table };
    } finally {
      // Lambda freezes whatever is still in progress when the handler returns.
      await scheduler.settle(handOffAt);
    }
  };
}
