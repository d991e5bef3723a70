import type { Instant } from '../../spec/dag';
import type { Json } from '../../spec/values/json';
import type { ContainerRequest, Exit } from '../launch';

// What an agent and Leeward say to each other. Every call is safe to repeat.

/** Work that has been leased to a container. */
export interface Step {
  /** The agent only passes it back. */
  readonly id: string;
  readonly request: ContainerRequest;
  /** The agent stops it after this long. */
  readonly timeoutMs?: number;
  /** It is one of a batch, and may begin only once the agent has stored that in its notes, under this name. */
  readonly notes?: string;
}

export interface StepEnd {
  readonly id: string;
  readonly startedAt: Instant;
  readonly exit: Exit;
  /** The lines of its log that decide its output, if it has a marker. */
  readonly outputLines?: readonly string[];
}

/** Says what has become of the steps that the agent was given and, unless it is busy or retiring, asks for more. */
export interface WorkCall {
  readonly type: 'work';
  readonly ended: readonly StepEnd[];
  /** Steps that it has not begun, and never will. */
  readonly returned: readonly string[];
  readonly running?: string;
  /** It will begin no more steps. */
  readonly retiring?: true;
  /** It could not store its notes. */
  readonly cannotNote?: true;
}

/** What Leeward has yet to hear of a batch, as the agent begins a step. If the container dies, no later one has begun. */
export interface Notes {
  readonly ended: readonly StepEnd[];
  readonly running?: string;
}

export type WorkReply =
  /** To be run in order. There are several only when the last ones were very short. */
  | { readonly type: 'steps'; readonly steps: readonly Step[] }
  /** The agent calls again after this long, or as soon as the bell rings. */
  | { readonly type: 'wait'; readonly forMs: number; readonly bell: Bell }
  | { readonly type: 'exit'; readonly reason: string };

/** An item of the table. It rings for an agent if its `BELL.attribute` is absent, or contains the agent's `name`. */
export interface Bell {
  readonly partition: string;
  readonly sort: string;
  readonly name: string;
}

/** A running step's question. */
export interface QuestionCall {
  readonly type: 'question';
  readonly step: string;
  readonly question: Json;
}

/** The payload of an invocation of the function that agents call. */
export interface AgentEvent {
  /** The value of `AGENT_VARIABLES.container`. */
  readonly container: string;
  /** The headers of a signed `IDENTITY_CALL`, with their names in lower case. */
  readonly identity: Readonly<Record<string, string>>;
  /** A `WorkCall` or a `QuestionCall`, packed. */
  readonly call: string;
}

/** Its result. Any failure of the invocation means that the call is to be repeated. */
export interface AgentResult {
  /** A `WorkReply`, or the reply to a question, packed. */
  readonly reply: string;
  /** The table that holds the bell. */
  readonly table: string;
}
