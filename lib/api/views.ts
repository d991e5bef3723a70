// The runtime's types that the API passes on unchanged.
export type { BackfillId } from '../engine/backfill';
export type { AttemptId, RunId } from '../engine/launch';
export type { RunState, TaskState } from '../engine/states';
export type { Page } from '../runtime/ports';
export type { AssetSummary, AssetView, PartitionCalendar } from '../runtime/views/assets';
export type { LogView } from '../runtime/views/attempts';
export type * from '../runtime/views/attention';
export type * from '../runtime/views/audit';
export type { BackfillPreview, BackfillView } from '../runtime/views/backfills';
export type * from '../runtime/views/bulk';
export type {
  ConnectionView,
  ImportView,
  VariableSummary,
  VariableView,
  Warnings,
} from '../runtime/views/configuration';
export type { SlotsView, TaskNode } from '../runtime/views/dags';
export type { DeadLetter, DeadLetterBatch, HealthView } from '../runtime/views/health';
export type * from '../runtime/views/history';
export type { PoolView } from '../runtime/views/pools';
export type * from '../runtime/views/previews';
export type { RepairPlanView, RepairProgress, RepairStarted } from '../runtime/views/repairs';
export type { InstanceView, RepairView, RunResult, RunSummary, RunView, WhyView } from '../runtime/views/runs';
export type * from '../runtime/views/users';
export type { DagSpec } from '../spec/dag';
export type { Permission } from '../spec/roles';
