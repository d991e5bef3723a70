// What `python/leeward_dbt/describe.py` reports about a project.

export interface DbtNode {
  /** dbt's `unique_id`. */
  readonly id: string;
  /** dbt's `resource_type`. */
  readonly type: string;
  /** With a source's own name before it, or a model's version after it. */
  readonly name: string;
  readonly package: string;
  /** From the top of its package. */
  readonly file: string;
  readonly parents: readonly string[];
  readonly isSelected: boolean;
  readonly isEphemeral: boolean;
  readonly docs: string;
  /** The name that its `meta` gives its asset. */
  readonly asset: string | null;
}

export interface Description {
  readonly name: string;
  /** Those that are selected and all that they depend on, each after its parents. */
  readonly nodes: readonly DbtNode[];
  /** The source of each on-run-end hook. */
  readonly endHooks: readonly string[];
  /** A task compares these with what its own dbt parses: a digest for each node, and one of them all. */
  readonly outline: Readonly<Record<string, string>>;
  readonly digest: string;
  /** The files that dbt reads, and the folders in which it looks for them, from the project's folder. */
  readonly files: readonly string[];
  readonly folders: readonly string[];
}
