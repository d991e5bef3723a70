import type { TriggerRule, WaitForSpec } from '../../lib/spec/dag';
import type { Expression } from '../../lib/spec/values/expression';
import type { JsonObject } from '../../lib/spec/values/json';

// What `python/leeward_airflow/describe` reports about a folder.

export interface Place {
  /** From the folder. */
  readonly file: string;
  readonly line?: number | null;
}

/** A way in which a DAG would differ from Airflow, or a reason why it cannot run. */
export interface Finding extends Place {
  readonly kind: 'difference' | 'refusal';
  readonly task?: string | null;
  readonly message: string;
}

export interface Description {
  /** Its real path. */
  readonly folder: string;
  readonly files: readonly DescribedFile[];
  /** The files that were loaded, rather than found in the cache. */
  readonly read: readonly string[];
  readonly unusedExcludes: readonly string[];
}

export interface DescribedFile {
  readonly file: string;
  /** They apply to each of its DAGs. */
  readonly findings: readonly Finding[];
  readonly dags: readonly DescribedDag[];
  /** The files of this machine that its code names, whether or not it reads them as it loads. */
  readonly named?: readonly { readonly path: string; readonly place: Place }[];
  /** What loading it read. */
  readonly inputs: readonly (readonly [kind: 'file' | 'path' | 'folder' | 'variable', name: string, digest: unknown])[];
}

/** A reference to an asset has only one of these. */
export interface DescribedAsset {
  readonly name?: string;
  readonly uri?: string;
}

export type DescribedCondition =
  DescribedAsset | { readonly needs: 'all' | 'any'; readonly of: readonly DescribedCondition[] };

export interface DescribedDag {
  readonly id: string;
  readonly place: Place;
  readonly description?: string;
  readonly docs?: string;
  /** Whoever owns most of its tasks. */
  readonly owner?: string;
  readonly tags: readonly string[];
  readonly timezone: string;
  readonly schedule?: {
    /** Crons, or an interval in milliseconds. */
    readonly recurrence: '@once' | readonly string[] | number;
    readonly mode: 'trigger' | 'interval';
    readonly start?: string;
    readonly end?: string;
    readonly catchup: boolean;
  };
  readonly assets?: DescribedCondition;
  readonly params: JsonObject;
  /** The names of those that have a schema to meet. */
  readonly typedParams: readonly string[];
  readonly startPaused?: boolean;
  readonly maxActiveRuns: number;
  readonly maxActiveTasksPerRun: number;
  readonly timeoutMs?: number;
  readonly hasCallbacks: boolean;
  /** What its own code shows that its tasks do. */
  readonly needs: {
    readonly earlierXComs: boolean;
    /** A key may have one `*`, for the part that is known only as it runs. With no key, none of it is known. */
    readonly changeVariables: readonly { readonly key?: string; readonly place: Place }[];
    /** Where it reads the XComs of some other run of its own, whose id is known only as it runs. */
    readonly xcomsByRunId: readonly Place[];
  };
  readonly groups: readonly DescribedGroup[];
  readonly tasks: readonly DescribedTask[];
  readonly findings: readonly Finding[];
}

interface Member {
  readonly id: string;
  /** The task group that holds it directly. */
  readonly group?: string;
  /** How many items it has, if it is mapped. */
  readonly size?: Expression;
}

export interface DescribedGroup extends Member {
  readonly prefixIds: boolean;
}

export interface DescribedTask extends Member {
  readonly place: Place;
  readonly operator: string;
  readonly owner?: string;
  readonly after: readonly string[];
  readonly triggerRule: TriggerRule;
  readonly role?: 'setup' | 'teardown';
  /** False for a teardown that has no say in the run's state. */
  readonly counts: boolean;
  readonly dependsOnPast: boolean;
  readonly reads: readonly DescribedAsset[];
  readonly writes: readonly DescribedAsset[];
  readonly docs?: string;
  /** How many instances of it may run at once. */
  readonly limitInDag?: number;
  readonly limitInRun?: number;
  readonly step: Step;
}

export type Step = OperatorStep | { readonly type: 'join' | 'latestOnly' } | WaitStep | TriggerStep | WaitForStep;

/** The task's own operator, in a container. */
export interface OperatorStep {
  readonly type: 'operator';
  readonly retries: number;
  readonly retryDelayMs: number;
  readonly retryBackoff: number;
  readonly maxRetryDelayMs: number;
  readonly timeoutMs?: number;
  readonly pool?: string;
  readonly poolSlots?: number;
  readonly weight: number;
  readonly weightRule: 'downstream' | 'upstream' | 'absolute';
  /** Only a sensor that reschedules has this. */
  readonly sensor?: { readonly intervalMs: number; readonly timeoutMs: number };
  readonly skips?: 'branches' | 'children' | 'descendants';
  /** It has an `email`, which only the connection `smtp_default` could send. */
  readonly needsSmtp?: true;
}

interface Limited {
  readonly timeoutMs?: number;
  readonly onTimeout?: 'fail' | 'skip';
}

/** It has one of the three ways to say how long. */
export interface WaitStep extends Limited {
  readonly type: 'wait';
  readonly forMs?: number;
  readonly until?: Expression;
  readonly timeOfDay?: string;
}

interface OnOtherDag {
  /** The values that only Python can work out. A step does so first. */
  readonly computed?: readonly ('params' | 'logicalDate')[];
}

export interface TriggerStep extends OnOtherDag {
  readonly type: 'trigger';
  readonly dag: string;
  readonly params?: Expression;
  readonly logicalDate?: Expression;
  readonly wait: boolean;
  readonly onFailure?: 'succeed';
  readonly timeoutMs?: number;
}

export interface WaitForStep
  extends Limited,
    OnOtherDag,
    Pick<WaitForSpec, 'dag' | 'logicalDate' | 'onFailure' | 'onSkip'> {
  readonly type: 'waitFor';
  readonly tasks: readonly string[];
  readonly group?: string;
}
