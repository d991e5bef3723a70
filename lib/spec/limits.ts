/** Every limit that a user can meet. They are the same locally and on AWS. */
export const LIMITS = {
  idLength: 100,
  pathLength: 250,
  tasksInDag: 20_000,
  instancesInRun: 50_000,
  mapItems: 10_000,
  groupNesting: 10,
  backfillConcurrency: 200,
  assetsOfDag: 200,
  /** In `dag.run.assetUpdates`, besides partitions. */
  updatesOfRun: 100,
  /** The waits for other DAGs that one run follows, and its reads of earlier dates, to learn that it has gone stale. */
  inputsOfRun: 500,
  /** In one repair of many runs. A refresh leaves the rest for the next. */
  refreshRuns: 20_000,
  docsLength: 100_000,
  warmContainers: 200,
  poolSlots: 2_000,
  priority: 1_000_000,
  valueNesting: 64,
  /** The references, functions and fixed values in one value, with each counted wherever it is used. */
  expressionParts: 100_000,
  /** The most options of a plain union in a schema. Each one nests the validator's code a level deeper. */
  unionOptions: 1_000,
  /** `outputLimit` says which of these two a task has. */
  outputBytes: 200 * 1024,
  agentOutputBytes: 4 * 1024 * 1024,
  paramsBytes: 200 * 1024,
  variableBytes: 200 * 1024,
  connectionBytes: 64 * 1024,
  /** One value after its references are resolved, such as the collected outputs of a map. */
  resolvedBytes: 32 * 1024 * 1024,
  /** ECS takes 8,192 characters of overrides. The rest is kept for roles, sizes and the file helper. */
  commandBytes: 7_000,
  /** The most items that all the `each` calls of one command may go through together. */
  eachItems: 10_000,
  /** Lambda takes a request of 6 MB. */
  functionInputBytes: 6_000_000,
  /** The files of a folder that travels with a DAG's version, together. */
  folderBytes: 32 * 1024 * 1024,
} as const;

/** The exit code with which a task skips itself. */
export const SKIP_EXIT_CODE = 99;
/** A sensor's "not yet", unless it names others. It is EX_TEMPFAIL, which no crash gives. */
export const NOT_READY_EXIT_CODE = 75;
