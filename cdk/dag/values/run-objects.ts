/** An entry of `dag.run.assetUpdates`. Times are ISO, in UTC. */
export interface AssetUpdate {
  readonly asset: string;
  /** When the update was made. */
  readonly at: string;
  /** These three are absent if it was reported from outside without them. */
  readonly logicalDate?: string;
  readonly intervalStart?: string;
  readonly intervalEnd?: string;
  /** These three name its writer, and are absent if it was reported from outside. */
  readonly dagId?: string;
  readonly runId?: string;
  readonly task?: string;
}

/** The run that `dag.run.previousSuccess` stands for. Times are ISO, in UTC. */
export interface PreviousSuccess {
  readonly id: string;
  readonly ds: string;
  readonly logicalDate: string;
  readonly intervalStart: string;
  readonly intervalEnd: string;
  readonly startedAt: string;
  readonly endedAt: string;
}
