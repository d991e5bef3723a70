import type { DagSpec } from '../dag';
import type { Json } from '../values/json';

/** Everything one stack gives one installation. It is a CDK file asset, and holds no deploy-time value. */
export interface Manifest {
  readonly format: number;
  readonly dags: readonly DagSpec[];
  /** Slots in each named pool that the stack declares. */
  readonly pools: Readonly<Record<string, number>>;
  /**
   * The other stacks of the same app. Synthesis has shown that they no longer declare these DAGs and pools, so this
   * stack may take them over.
   */
  readonly peers?: readonly string[];
  /** The packed folders that its Python steps name, by hash. */
  readonly folders?: Readonly<Record<string, string>>;
}

/** What a deployment, or local mode, knows that synthesis does not. */
export interface Bindings {
  /** By placeholder name. */
  readonly values: Readonly<Record<string, Json>>;
  /** By the construct path of the `Container` or `TaskFunction`. */
  readonly containers: Readonly<Record<string, ContainerBinding>>;
}

export interface ContainerBinding<Target = unknown> {
  readonly image: string;
  /** The image that a task with files also pulls. */
  readonly helperImage?: string;
  /** Replaces a task's own variables of the same names. */
  readonly environment?: Readonly<Record<string, string>>;
  /** JSON that only the runner reads. It is stored, so it never holds a secret. */
  readonly target: Target;
}

/** One version of a DAG, with the bindings that it uses. It never changes once stored. */
export interface DagVersion {
  readonly format: number;
  readonly spec: DagSpec;
  readonly bindings: Bindings;
}
