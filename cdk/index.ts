export type { AssetCondition, RunType, TriggerRule } from '../lib/spec/dag';
export type { AlertMessage } from '../lib/spec/deploy/alerts';
export type { MetricName } from '../lib/spec/deploy/events';
export type { FunctionContext } from '../lib/spec/deploy/functions';
export type { JobContext, JobHandlers, JobStatus, StartedJob } from '../lib/spec/deploy/jobs';
export { DefinitionError } from '../lib/spec/errors';
export type { DagAccess, Permission, RoleProps } from '../lib/spec/roles';
export type { Json } from '../lib/spec/values/json';
export { AirflowDags, type AirflowDagsProps } from './airflow/airflow-dags';
export type { AirflowAllowance } from './airflow/grants';
export { ComputeProfile, type ComputeProfileProps } from './container/compute-profile';
export { type AirflowLayout, Connection } from './container/connection';
export { Container, type ContainerProps, type LocalOptions } from './container/container';
export { type PythonImageOptions, pythonImage } from './container/python-image';
export { TaskRole, type TaskRoleAttributes, type TaskRoleProps } from './container/task-role';
export type { WarmOptions } from './container/warm';
export { allOf, anyOf, partitionsOf } from './dag/assets';
export { Dag, type DagProps } from './dag/dag';
export { type RouteOptions, type RunOptions, setTaskDefaults, type TaskDefaults } from './dag/defaults';
export type { EventTrigger } from './dag/event-rule';
export { addPolicy, type DagChanges, type Policy, type TaskChanges, type TaskUnderPolicy } from './dag/policies';
export { Pool, type PoolProps } from './dag/pool';
export { type PythonArguments, type PythonCommand, python } from './dag/python-command';
export {
  Group,
  type MappedFunctionProps,
  type MappedGroupOptions,
  type MappedJobOptions,
  type MappedTaskProps,
  type RunReferences,
  Section,
  type SectionOptions,
  TaskScope,
} from './dag/scope';
export { bash, type ShellCommand, sh } from './dag/shell/sh';
export {
  type ContainerSensorOptions,
  ContainerTask,
  type ContainerTaskProps,
  type SensorOptions,
} from './dag/tasks/container-task';
export type { BranchProps, GateOptions, GateProps } from './dag/tasks/deciding-tasks';
export { FunctionTask, type FunctionTaskProps } from './dag/tasks/function-task';
export {
  type JobDefinition,
  type JobOptions,
  type JobProps,
  type JobRate,
  type JobScope,
  JobTask,
} from './dag/tasks/job-task';
export type { TriggerProps, WaitForProps } from './dag/tasks/other-dag-tasks';
export { type GraphOptions, Task, type TaskOptions } from './dag/tasks/task';
export type { WaitForObjectProps } from './dag/tasks/wait-for-object';
export type { ApprovalProps, CallbackProps, WaitProps } from './dag/tasks/waiting-tasks';
export { type Argument, type Arguments, each, when } from './dag/values/arguments';
export * from './dag/values/functions';
export type { AnyInput, Input, Ref, Reference, Resolved } from './dag/values/references';
export type { AssetUpdate, PreviousSuccess } from './dag/values/run-objects';
export { DbtProject, type DbtProjectProps, type DbtResult } from './dbt/dbt-project';
export {
  type BundledFunctionProps,
  type Handler,
  type OwnFunctionProps,
  TaskFunction,
  type TaskFunctionProps,
} from './function/task-function';
export type { OidcProps } from './installation/access/oidc';
export type { AdoptProps } from './installation/adoption';
export { type AlertDestination, type DestinationProps, slack, webhook } from './installation/alerts/destinations';
export type { AlertOptions } from './installation/alerts/filter';
export type { IRunEvents } from './installation/alerts/run-events';
export { type IOrchestrator, Orchestrator } from './installation/orchestrator';
export type { OrchestratorProps } from './installation/orchestrator-props';
export { type AthenaQueryOptions, athenaQuery } from './jobs/athena';
export { type BatchJobOptions, batchJob } from './jobs/batch';
export { type EmrServerlessJobOptions, type EmrStepOptions, emrServerlessJob, emrStep } from './jobs/emr';
export { type GlueJobOptions, glueJob } from './jobs/glue';
export { type StateMachineOptions, stateMachine } from './jobs/state-machine';
