import { isLeasedTo } from '../engine/attempt/step';
import { bindingOf, workOf } from '../engine/attempt/task';
import type { Step, WorkCall, WorkReply } from '../engine/fleet/protocol';
import {
  type AgentContainer,
  attemptOf,
  bellNameOf,
  type FleetRecord,
  idleUntil,
  type StepId,
  stepName,
  stepNamed,
} from '../engine/fleet/record';
import { GIVE_WAY_AFTER } from '../engine/fleet/steps';
import type { AttemptId, ContainerReport, FleetId } from '../engine/launch';
import { countedMs } from '../engine/run/warm/batches';
import type { Instant } from '../spec/dag';
import { SECOND } from '../spec/time';
import type { Services } from './core/commit';
import type { Dispatcher } from './core/dispatcher';
import { keyOf } from './store/keys';
import { readRecord, recordIn } from './store/stored';

/** An idle agent calls this often, so that it soon hears when its run has no more use for it. */
const IDLE_CALLS = 5 * SECOND;
/** How many offers one call goes through, when their attempts refuse them. */
const MAX_OFFERS = 5;

/** A container that runs an agent. */
export interface AgentId {
  readonly fleet: FleetId;
  readonly token: string;
}

interface Caller extends AgentId {
  /** The name under which the platform lets it keep notes. */
  readonly notes: string;
}

/** What a container was launched as. None of it ever changes. */
export interface AgentLaunch {
  readonly handle: string;
  readonly target: unknown;
  readonly taskRole?: string;
}

export type Agents = ReturnType<typeof createAgents>;

/** What agents ask of a scheduler. Whoever calls these has checked that the agent is the container which it claims to be. */
export function createAgents({ ports, factLoader, items }: Services, dispatcher: Dispatcher) {
  const containerIn = (fleet: FleetRecord | undefined, { token }: AgentId) =>
    fleet?.containers.find((container) => container.token === token);

  function wait({ fleet, token }: AgentId, forMs: number): WorkReply {
    return { type: 'wait', forMs, bell: { ...keyOf({ kind: 'fleet', id: fleet }), name: bellNameOf(token) } };
  }

  /** Asking again gives the same answer, so a reply that was lost is simply made again. */
  async function lease({ fleet }: AgentId, container: AgentContainer, step: StepId): Promise<Step | undefined> {
    const { token, handle = '', launchedAt, imageDigest, spot } = container;
    const attempt = attemptOf(fleet, step);
    const message = {
      type: 'take',
      inBatch: container.steps.length > 1 || undefined,
      request: step.request,
      token,
      handle,
      launchedAt,
      imageDigest,
      spot,
    } as const;
    const record = await dispatcher.send('attempt', attempt, message);
    if (!isLeasedTo(record, step.request, token)) return undefined;
    const { request } = record.launch;
    if (request.runner !== 'container') return undefined;
    return factLoader.withFacts((fact) => ({
      id: stepName(step),
      request: { ...request, attempt, target: bindingOf(record, fact).target },
      timeoutMs: workOf(record, fact).timeoutMs,
      notes: record.execution.agent?.inBatch && container.notes,
    }));
  }

  async function takeReport({ fleet, token, notes }: Caller, call: WorkCall): Promise<FleetRecord | undefined> {
    // The fleet forgets a step only after its attempt has stored the ending.
    const ended = await Promise.all(
      call.ended.map(async (reported) => {
        const { id, ...end } = reported;
        const step = stepNamed(id);
        await dispatcher.send('attempt', attemptOf(fleet, step), {
          ...end,
          type: 'stepEnded',
          request: step.request,
          token,
        });
        return { ...step, ms: countedMs(reported) };
      }),
    );
    const running = call.running === undefined ? undefined : stepNamed(call.running);
    const returned = call.returned.map(stepNamed);
    const { retiring, cannotNote } = call;
    return dispatcher.send('fleet', fleet, {
      type: 'call',
      token,
      ended,
      returned,
      running,
      retiring,
      notes,
      cannotNote,
    });
  }

  return {
    /** Undefined for a container that is not known, and `pending` while the answer to its launch is not stored. */
    async agentLaunch(agent: AgentId): Promise<AgentLaunch | 'pending' | undefined> {
      const fleet = await readRecord(ports.store, 'fleet', agent.fleet);
      const container = containerIn(fleet, agent);
      if (!fleet || !container) return undefined;
      if (container.handle === undefined) {
        if (container.state === 'stopping') return undefined;
        await dispatcher.send('fleet', agent.fleet, { type: 'wake' });
        return 'pending';
      }
      const { version, container: name, taskRole } = fleet.shape;
      const { bindings } = await factLoader.withFacts((fact) => fact('version', version));
      return { handle: container.handle, target: bindings.containers[name]?.target, taskRole };
    },

    /** The reply that has an agent call again shortly. */
    agentPause: (agent: AgentId): WorkReply => wait(agent, IDLE_CALLS),

    /** Takes an agent's report, and gives it its next steps. What follows from the report is left to others after `handOffAt`. */
    async serveAgent(agent: Caller, call: WorkCall, handOffAt: Instant): Promise<WorkReply> {
      const { token } = agent;
      let fleet = await takeReport(agent, call);
      if (call.running !== undefined && !call.retiring) return wait(agent, 0);
      for (let offers = 0; offers < MAX_OFFERS; offers++) {
        if (containerIn(fleet, agent)?.state === 'ready' && containerIn(fleet, agent)?.steps.length === 0) {
          // The step that comes next is usually started by this very report.
          await dispatcher.settle(handOffAt);
          // An offer binds nobody, so one that this process has just stored need not be read back.
          fleet = recordIn<'fleet'>(items.lastSeen(keyOf({ kind: 'fleet', id: agent.fleet }))?.item);
          if (!containerIn(fleet, agent)?.steps.length)
            fleet = await dispatcher.send('fleet', agent.fleet, { type: 'idle', token });
        }
        const container = containerIn(fleet, agent);
        if (!fleet || container?.state !== 'ready') return { type: 'exit', reason: 'There are no more steps for it.' };
        if (container.steps.length === 0) {
          const now = ports.clock.now();
          const usual = now - container.since < GIVE_WAY_AFTER ? GIVE_WAY_AFTER : IDLE_CALLS;
          return wait(agent, Math.max(0, Math.min(usual, idleUntil(container, fleet.shape) - now)));
        }
        const leased = await Promise.all(container.steps.map((step) => lease(agent, container, step)));
        const refused = container.steps.filter((_, at) => !leased[at]);
        const steps = leased.filter((step) => step !== undefined);
        // The agent reports on a step that is still running only if others came with it.
        const running = steps.length === 1 && steps[0] ? stepNamed(steps[0].id) : undefined;
        if (refused.length > 0)
          fleet = await dispatcher.send('fleet', agent.fleet, { type: 'call', token, refused, running });
        if (steps.length > 0) return { type: 'steps', steps };
      }
      return wait(agent, 0);
    },

    /** The attempt behind a step, if this container has its lease. */
    async attemptOfStep({ fleet, token }: AgentId, id: string): Promise<AttemptId | undefined> {
      const step = stepNamed(id);
      const record = await readRecord(ports.store, 'attempt', attemptOf(fleet, step));
      return isLeasedTo(record, step.request, token) ? record.id : undefined;
    },

    async reportAgent(fleet: FleetId, report: ContainerReport): Promise<void> {
      await dispatcher.send('fleet', fleet, { type: 'report', report, asked: false });
    },
  };
}
