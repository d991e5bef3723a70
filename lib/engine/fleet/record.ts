import type { Instant, Size, WarmSpec } from '../../spec/dag';
import type { AttemptId, ContainerReport, Exit, FleetId, LaunchRefusal, LaunchResult } from '../launch';
import type { Turn } from '../limits/launch-queue';
import type { Notes } from './protocol';

/** What all the containers of a fleet have in common, besides their run. */
export interface Shape extends WarmSpec {
  readonly version: string;
  /** A key of `Bindings.containers`. */
  readonly container: string;
  readonly size: Size;
  readonly spot: boolean;
  readonly taskRole?: string;
}

/** One request of an attempt for a container. The attempt leases its work only to its latest request. */
export interface StepId {
  readonly instance: string;
  readonly tryNumber: number;
  readonly request: number;
}

export interface FleetStep extends StepId {
  readonly priority: number;
  /** It has been leased, and is to be stopped. */
  readonly stop?: true;
}

export interface AgentContainer {
  readonly token: string;
  readonly state: /** It waits for its turn, or for the platform to have room. */
    | 'queued'
    /** Its launch call has no known outcome yet. */
    | 'launching'
    /** Its agent has yet to call. */
    | 'starting'
    | 'ready'
    /** It has been told to exit, or the platform to stop it. With no handle, it is being looked for. */
    | 'stopping'
    /** It still counts against the platform's quota. */
    | 'stopped';
  /** When it entered that state or, once it is ready, last ran out of steps. */
  readonly since: Instant;
  readonly spot: boolean;
  readonly launchedAt: Instant;
  readonly handle?: string;
  readonly imageDigest?: string;
  /** How many launch calls have been made. */
  readonly calls: number;
  readonly queuePlace?: string;
  readonly turn?: 'paced' | 'probe';
  /** It was started ahead of steps that were expected then, and does not count as idle before. */
  readonly expectedAt?: Instant;
  /** The steps that it has been offered, and has not reported on. */
  readonly steps: readonly FleetStep[];
  readonly offeredAt?: Instant;
  readonly stepsRun: number;
  /** The name under which its agent may keep notes. */
  readonly notes?: string;
  /** It has been offered a batch, so it may have some. */
  readonly hasNotes?: true;
  /** Its agent could not store them, so it gets no batch before this time. */
  readonly aloneUntil?: Instant;
  /** How it ended, and whether the platform has done with it. It keeps its steps until its notes have been read. */
  readonly gone?: { readonly exit: Exit; readonly isReleased: boolean };
  readonly lookAt?: Instant;
}

/** What a container is billed for. */
export interface ContainerLife extends Pick<Size, 'cpu' | 'memoryMiB'> {
  readonly handle: string;
  readonly launchedAt: Instant;
  readonly endedAt?: Instant;
  /** The name of its notes, if they were closed and not deleted. They go with its run's history. */
  readonly closedNotes?: string;
}

/** A scheduled slot whose run does not exist yet. */
export interface ComingSlot {
  readonly runAfter: Instant;
  readonly logicalDate: Instant;
}

/** The containers of one shape that run an agent for one run, and the steps that wait for them. */
export interface FleetRecord {
  readonly shape: Shape;
  readonly containers: readonly AgentContainer[];
  /** In the order in which they start. */
  readonly waiting: readonly FleetStep[];
  /** How long the latest items of some mapped tasks took. */
  readonly durations?: readonly { readonly task: string; readonly ms: number }[];
  /** While only this task's items wait, it starts no more containers than this. It looks again at `until`. */
  readonly enough?: { readonly task: string; readonly containers: number; readonly until: Instant };
  /** Its order in a launch queue, which is that of the last step to join. */
  readonly place?: string;
  /** The latest refusal of a launch, until one is accepted. */
  readonly refusal?: LaunchRefusal & { readonly since: Instant };
  /** Spot has had no capacity for it. */
  readonly onDemand?: true;
  /** A container has failed to start, and none has started since. */
  readonly failing?: true;
  /** The platform has failed one of its containers or steps since it last joined a launch queue. */
  readonly hasFaults?: true;
  readonly slot?: ComingSlot;
  /** The tasks, by their order, for which containers have already been started ahead. */
  readonly prepared?: readonly number[];
  /** When to look again at what the run will need. */
  readonly forecastAt?: Instant;
}

/** What an agent's call says, with the results left out. */
export interface AgentCall {
  readonly type: 'call';
  readonly token: string;
  /** Their attempts have stored how they ended. */
  readonly ended?: readonly (StepId & { readonly ms: number })[];
  readonly returned?: readonly StepId[];
  /** Their attempts would give no lease. */
  readonly refused?: readonly StepId[];
  readonly running?: StepId;
  readonly retiring?: true;
  readonly notes?: string;
  readonly cannotNote?: true;
}

export type FleetMessage =
  | {
      readonly type: 'join';
      readonly shape: Shape;
      readonly step: FleetStep;
      readonly place: string;
      readonly faults: number;
    }
  | { readonly type: 'withdraw'; readonly step: StepId; readonly isLeased: boolean }
  /** Its run, or a slot, may soon have steps for it. */
  | { readonly type: 'expect'; readonly shape: Shape; readonly slot?: ComingSlot }
  | AgentCall
  /** An agent is about to be told that there is no work for it. */
  | { readonly type: 'idle'; readonly token: string }
  | { readonly type: 'launched'; readonly token: string; readonly call: number; readonly result: LaunchResult }
  | { readonly type: 'report'; readonly report: ContainerReport; readonly asked: boolean }
  /** What a container that has gone had noted. Absent if that is not known. */
  | { readonly type: 'notes'; readonly token: string; readonly notes?: Notes }
  | Turn;

/** Undefined if it was never launched, or if it serves one attempt and never idles, which that attempt then shows. */
export function lifeOf(container: AgentContainer, { size, idleMs }: Shape): ContainerLife | undefined {
  const { handle, launchedAt, gone, notes, hasNotes } = container;
  if (handle === undefined || idleMs === 0) return undefined;
  const closedNotes = hasNotes && mayBeAlive(container) ? notes : undefined;
  return { handle, launchedAt, endedAt: gone?.exit.at, cpu: size.cpu, memoryMiB: size.memoryMiB, closedNotes };
}

/** How an agent knows a step. */
export function stepName({ request, tryNumber, instance }: StepId): string {
  return `${request}/${tryNumber}/${instance}`;
}

export function stepNamed(name: string): StepId {
  const [, request, tryNumber, instance = ''] = /^(\d+)\/(\d+)\/(.*)$/.exec(name) ?? [];
  return { request: Number(request ?? 0), tryNumber: Number(tryNumber ?? 0), instance };
}

/** The agent of a container that was lost may yet come back. */
export function mayBeAlive({ gone }: AgentContainer): boolean {
  return gone === undefined || gone.exit.cause === 'lost';
}

export function attemptOf({ dagId, runId }: FleetId, { instance, tryNumber }: StepId): AttemptId {
  return { dagId, runId, instance, tryNumber };
}

export function isOfAttempt(a: Omit<StepId, 'request'>, b: Omit<StepId, 'request'>): boolean {
  return a.tryNumber === b.tryNumber && a.instance === b.instance;
}

export function isSameStep(a: StepId, b: StepId): boolean {
  return a.request === b.request && isOfAttempt(a, b);
}

/** It is on its way to being ready. */
export function isComing({ state }: AgentContainer): boolean {
  return state === 'queued' || state === 'launching' || state === 'starting';
}

/** It counts towards `maxContainers`. */
export function isLive(container: AgentContainer): boolean {
  return container.state === 'ready' || isComing(container) || container.steps.length > 0;
}

export function isIdle({ state, steps }: AgentContainer): boolean {
  return state === 'ready' && steps.length === 0;
}

export function idleUntil({ since, expectedAt = since }: AgentContainer, { idleMs }: Shape): Instant {
  return Math.max(since, expectedAt) + idleMs;
}

/** Enough of its token to tell it from the others. */
export function bellNameOf(token: string): string {
  return token.slice(0, 8);
}

/** Names the containers whose agents should call, if they are idle. */
export function bellOf({ containers }: FleetRecord): string {
  return `call:${containers.flatMap((one) => (isIdle(one) || isComing(one) ? [] : bellNameOf(one.token)))}`;
}
