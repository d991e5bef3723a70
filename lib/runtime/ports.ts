import type { Notes } from '../engine/fleet/protocol';
import type {
  AgentRequest,
  ContainerRef,
  ContainerReport,
  LaunchRequest,
  LaunchResult,
  OutputSearch,
  Requests,
  RunnerName,
} from '../engine/launch';
import type { RunnerTraits } from '../engine/runner-traits';
import type { Instant } from '../spec/dag';
import type { AlertMessage, Delivery } from '../spec/deploy/alerts';
import type { DeadLetterBatch } from './views/health';

/** Everything that differs between AWS, a laptop and a test. */
export interface Ports {
  readonly clock: Clock;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly queue: Queue;
  readonly runners: Runners;
  readonly events: Events;
  readonly log: Log;
  /** Absent where the queue never gives up on a message. */
  readonly deadLetters?: DeadLetters;
  /** Absent where no agents run. */
  readonly agentNotes?: AgentNotes;
  /** Absent where no alerts are sent. */
  readonly notifier?: Notifier;
  /** Only what serves the API has it. */
  readonly secrets?: Secrets;
}

export interface Clock {
  now(): Instant;
  /** 32 unguessable hex digits. It is here so that a simulation can replay. */
  entropy(): string;
  /** A short pause inside an invocation, as between conflicting writes. */
  sleep(milliseconds: number): Promise<void>;
}

/** Both parts are non-empty. `sort` orders by its UTF-8 bytes. */
export interface Key {
  readonly partition: string;
  readonly sort: string;
}

export const INDEXES = ['byParent', 'byState'] as const;
export type IndexName = (typeof INDEXES)[number];

/** An item's place in an index. No two items share one. */
export interface Listing {
  readonly list: string;
  readonly order: string;
}

export interface Item extends Key {
  /** Starts at 1 and rises by one with each write. */
  readonly revision: number;
  /** JSON. Stores keep it compressed, through `packBody`. */
  readonly body: unknown;
  readonly wakeAt?: Instant;
  readonly byParent?: Listing;
  readonly byState?: Listing;
  /** The short JSON text that both indexes carry. */
  readonly summary?: string;
}

/** `from` and `to` are inclusive bounds on the sort key or order. `after` continues an earlier page. */
export interface Range {
  readonly from?: string;
  readonly to?: string;
  readonly reverse?: boolean;
  readonly limit: number;
  readonly after?: string;
}

/** A page can be short, or even empty, and still have a `next`. */
export interface Page<T> {
  readonly items: readonly T[];
  /** The last sort key or order read. Absent at the end. */
  readonly next?: string;
}

export interface Store {
  /** Consistent. */
  get(key: Key): Promise<Item | undefined>;
  /** Consistent; any number of distinct keys; results in the same order. */
  getMany(keys: readonly Key[]): Promise<(Item | undefined)[]>;
  /** Writes only if the stored revision is `item.revision - 1`, where absent is 0. False means that it was not. */
  put(item: Item): Promise<boolean>;
  /** Writes whatever is there. For rows, which have no state of their own. */
  overwrite(item: Item): Promise<void>;
  /** With a revision, deletes only that one, and false means that another is stored. Absent counts as deleted. */
  delete(key: Key, revision?: number): Promise<boolean>;
  /** Consistent. */
  list(partition: string, range: Range): Promise<Page<Item>>;
  /** May lag behind writes. */
  listIndex(index: IndexName, list: string, range: Range): Promise<Page<{ order: string; summary: string }>>;
  /** Items with `wakeAt <= until`, roughly earliest first. May lag behind writes. */
  due(until: Instant): AsyncIterable<Key & { wakeAt: Instant }>;
}

/** Text that never changes once written: DAG versions under `specs/`, task files under `files/`, large outputs under `outputs/`. */
export interface Blobs {
  put(key: string, text: string): Promise<void>;
  get(key: string): Promise<string | undefined>;
  /** Absent counts as deleted. */
  delete(key: string): Promise<void>;
}

/** Only makes things fast: a wake-up may be lost, late, early or repeated. */
export interface Queue {
  /** Its timers outlive the process that set them, and reach whichever scheduler is there. */
  readonly isShared?: boolean;
  /** Has a scheduler call `Runtime.wake` for each key after its delay, which is at most two minutes. */
  wake(timers: readonly { readonly key: Key; readonly delayMs: number }[]): Promise<void>;
}

/** Messages that the scheduler gave up on. Each call reads a bounded number, and gives those that it acted on. */
export interface DeadLetters {
  count(): Promise<number>;
  list(): Promise<DeadLetterBatch>;
  /** With no ids, all that can be read. */
  redrive(ids: readonly string[] | undefined): Promise<DeadLetterBatch>;
  discard(ids: readonly string[]): Promise<DeadLetterBatch>;
}

export type { ContainerRef };

export interface LogPage {
  /** Oldest first. */
  readonly lines: readonly { readonly at: Instant; readonly text: string }[];
  /** Pass as `after` for newer lines, now or later. */
  readonly after: string;
  /** Pass as `before` for older lines. Absent at the start of the log. */
  readonly before?: string;
}

/** With neither cursor, the tail. */
export interface LogRange {
  readonly after?: string;
  readonly before?: string;
  readonly fromStart?: boolean;
  readonly limit: number;
}

/** When the work that wrote a log began and ended, roughly. A platform may need this to find an old log. */
export interface LogTimes {
  readonly from: Instant;
  readonly to?: Instant;
}

export type Runners = { readonly [N in RunnerName]: Runner<Requests[N]> };

/** Starts work on one platform. What becomes of it reaches `Runtime.report`, or is asked for with `inspect`. */
export interface Runner<Request extends LaunchRequest = LaunchRequest> {
  readonly traits: RunnerTraits;
  /** It has this if its traits have `agentStartMs`. */
  readonly agents?: AgentContainers;
  /** A throw counts as an unknown outcome. */
  launch(request: Request): Promise<LaunchResult>;
  /** The handle of a live container that this token launched. Absent where a container's reports cannot be lost. */
  find?(token: string): Promise<string | undefined>;
  /** Stops it and everything it started. Safe to repeat. */
  stop(container: ContainerRef, reason: string): Promise<void>;
  inspect(container: ContainerRef): Promise<ContainerReport>;
  /** Looks for lines that hold the marker and then a space. A throw only means "ask again later". */
  findOutput(container: ContainerRef, marker: string, stoppedAt: Instant): Promise<OutputSearch>;
  readLog(container: ContainerRef, range: LogRange, times: LogTimes): Promise<LogPage>;
}

/** Containers whose command is the agent. What becomes of one reaches `Runtime.reportAgent`, or is asked for. */
export interface AgentContainers {
  /** A throw counts as an unknown outcome. */
  launch(request: AgentRequest): Promise<LaunchResult>;
  /** Safe to repeat. */
  stop(handle: string, reason: string): Promise<void>;
  /** With no handle, it looks for a live container that the token launched. */
  inspect(token: string, handle: string | undefined): Promise<ContainerReport>;
}

/** The notes of agents whose containers have gone. An agent that may be alive is kept from ever storing more. */
export interface AgentNotes {
  /** Undefined if they make no sense. */
  read(name: string, mayBeAlive: boolean): Promise<Notes | undefined>;
  /** Safe to repeat. */
  drop(name: string, mayBeAlive: boolean): Promise<void>;
}

/** Holds the values of connections, by id. It has no way to read one: that is for whatever starts a container. */
export interface Secrets {
  /** Creates or replaces it. */
  put(id: string, value: string): Promise<void>;
  /** Absent counts as deleted. */
  delete(id: string): Promise<void>;
}

/** Posts to Slack channels and webhooks. It knows their addresses, and the scheduler does not. */
export interface Notifier {
  /** A throw counts as not delivered. */
  send(destination: string, message: AlertMessage): Promise<Delivery>;
}

export interface Events {
  /** Throws unless all were accepted. They may then be published again. */
  publish(events: readonly { readonly type: string; readonly detail: object }[]): Promise<void>;
}

/** A fixed message, and the identifiers that go with it. */
export type Log = (level: 'info' | 'warn' | 'error', message: string, fields: Record<string, unknown>) => void;
