import type { Instant, Size } from '../spec/dag';
import type { FunctionResult } from '../spec/deploy/functions';
import type { PythonCall } from '../spec/python';

export interface RunId {
  readonly dagId: string;
  readonly runId: string;
}

export interface AttemptId extends RunId {
  /** A task's path, then an index for each map around it: `load`, `regions.load[3]`. */
  readonly instance: string;
  readonly tryNumber: number;
}

/** The containers of one shape that run an agent for one run. */
export interface FleetId extends RunId {
  readonly name: string;
}

/** Where `file(value)` puts its files. The process runner swaps this prefix for a folder of its own. */
export const FILES_DIRECTORY = '/leeward-files/';

/** Every runner, with the request that it takes. `Ports.runners` has one of each, and a request's `runner` picks it. */
export interface Requests {
  container: ContainerRequest;
  function: FunctionRequest;
}

export type RunnerName = keyof Requests;
/** A replay carries exactly the same request. */
export type LaunchRequest = Requests[RunnerName];

/** One container to start. */
export interface ContainerRequest {
  readonly runner: 'container';
  /** 32 hex digits. Requests with one token start one container between them. */
  readonly token: string;
  readonly attempt: AttemptId;
  /** `ContainerBinding.target`, from the run's own DAG version. */
  readonly target: unknown;
  /** When true, `command` follows `/bin/sh -c`, whatever the entry point, and ends with the script. */
  readonly shell: boolean;
  /** A warm step runs as with `docker exec`, which ignores the image's entry point. */
  readonly isWarm?: true;
  /** Empty means the image's own command. */
  readonly command: readonly string[];
  /** Called in place of `command`, which is then empty. Its exit carries the result. */
  readonly python?: PythonRequest;
  readonly environment: Readonly<Record<string, string>>;
  /** Blobs to place before the command starts. Each path is under `FILES_DIRECTORY` and unguessable. */
  readonly files: readonly { readonly path: string; readonly blob: string }[];
  /** Secrets to place beside the files, by name. Their values never pass through Leeward's scheduler. */
  readonly secretFiles?: readonly { readonly path: string; readonly name: string }[];
  /** The ARN of a role that replaces the container's. */
  readonly taskRole?: string;
  readonly size: Size;
  readonly spot: boolean;
  /** The task declares an output, so no log line may be dropped. */
  readonly hasOutput: boolean;
}

export interface PythonRequest extends PythonCall {
  /** A JSON object, or the path among the request's `files` that holds it. */
  readonly arguments: { readonly text: string } | { readonly path: string };
}

/** One call of a function. It is reported on as a container is, and its exit carries the result. */
export interface FunctionRequest extends Pick<ContainerRequest, 'token' | 'attempt' | 'target' | 'hasOutput'> {
  readonly runner: 'function';
  /** JSON, or the blob that holds it. */
  readonly input: { readonly text: string } | { readonly blob: string };
  /** The `LEEWARD_*` variables that a container would get. */
  readonly environment: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}

/** One container to start with the agent as its command. */
export interface AgentRequest extends Pick<ContainerRequest, 'token' | 'target' | 'taskRole' | 'size' | 'spot'> {
  readonly fleet: FleetId;
}

/** The sole right to run an attempt's work, on a platform that has no launch tokens. */
export interface Lease {
  readonly holder: string;
  /** The call is over by then, whether or not its holder has reported. */
  readonly until: Instant;
}

export interface LaunchRefusal {
  readonly reason: 'rate' | 'quota' | 'capacity';
  readonly detail: string;
}

export type LaunchResult =
  /** `handle` is the runner's own name for the container. */
  | { readonly outcome: 'launched'; readonly handle: string }
  /** Not now. `tokenSpent` means that this token started nothing and never will. */
  | (LaunchRefusal & { readonly outcome: 'refused'; readonly tokenSpent: boolean })
  /** Waiting will not help. `detail` is shown to the user and says how to fix it. The cause is the task's configuration, unless given. */
  | { readonly outcome: 'rejected'; readonly detail: string; readonly cause?: 'quota' }
  | { readonly outcome: 'unknown'; readonly detail: string };

export interface ContainerRef {
  readonly attempt: AttemptId;
  readonly runner: RunnerName;
  readonly token: string;
  readonly handle: string;
  readonly target: unknown;
  /** An agent ran it, so it has a log of its own in a container that it may share. */
  readonly isStep?: true;
}

export type ExitCause =
  /** The command ended by itself. The only cause that can be a success. */
  | 'exited'
  | 'out_of_memory'
  /** The platform itself enforced its timeout. */
  | 'timeout'
  /** Someone asked for it to stop, whatever code it then gave. */
  | 'stopped'
  | 'spot_reclaim'
  /** The platform took it away, or its outcome cannot be known. */
  | 'lost'
  | 'image_pull'
  | 'missing_secret'
  /** It never started, for a reason that may pass. */
  | 'failed_to_start'
  /** It never will start as defined. */
  | 'configuration';

export interface Exit {
  readonly cause: ExitCause;
  readonly exitCode?: number;
  /** What a function has in place of an exit code. */
  readonly result?: FunctionResult;
  /** The platform's own words, and the fix where one is known. */
  readonly detail?: string;
  readonly at: Instant;
}

/** What a runner has seen of a container. Reports may repeat, and come in any order. */
export interface ContainerReport {
  readonly token: string;
  readonly handle: string;
  /** `missing` means that the platform knows no such container, which may be temporary. */
  readonly status: 'pending' | 'running' | 'stopped' | 'missing';
  /** Set once the command has begun. */
  readonly startedAt?: Instant;
  readonly imageDigest?: string;
  /** Set when, and only when, it has stopped. */
  readonly exit?: Exit;
  /** It no longer counts against the platform's quota, which can be some time after its exit. */
  readonly released?: true;
}

export interface OutputSearch {
  /** The first few log lines that hold the marker, oldest first. Each may be cut a little past the output limit. */
  readonly lines: readonly string[];
  /** No more lines can arrive. */
  readonly complete: boolean;
  /** How the platform may have spoilt an output that was printed. It is shown if none is found. */
  readonly caveat?: string;
}

/** Variables that name an attempt, so that an event can be matched before its handle is stored. */
export function attemptVariables(id: AttemptId): Record<string, string> {
  return {
    LEEWARD_DAG_ID: id.dagId,
    LEEWARD_RUN_ID: id.runId,
    LEEWARD_INSTANCE: id.instance,
    LEEWARD_TRY_NUMBER: String(id.tryNumber),
  };
}

export function attemptIdFrom(environment: Readonly<Record<string, string | undefined>>): AttemptId | undefined {
  const { LEEWARD_DAG_ID: dagId, LEEWARD_RUN_ID: runId, LEEWARD_INSTANCE: instance } = environment;
  const tryNumber = Number(environment.LEEWARD_TRY_NUMBER);
  return dagId && runId && instance && Number.isInteger(tryNumber) ? { dagId, runId, instance, tryNumber } : undefined;
}
