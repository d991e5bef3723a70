import { type ConfigurationCalls, configurationCalls } from './configuration';
import { type DagCalls, dagCalls } from './dags';
import { type HealthCalls, healthCalls } from './health';
import { type InstallationCalls, installationCalls } from './installation';
import { type OversightCalls, oversightCalls } from './oversight';
import { type RunCalls, runCalls } from './runs';
import { type ClientOptions, createTransport } from './transport';
import { type UserCalls, userCalls } from './users';

export type { Backfill } from './dags';
export type { BulkBodies } from './oversight';
export { readAll, readAsset } from './pages';
export type { Answer, Trigger } from './runs';
export { ApiError, type ClientOptions } from './transport';
export type * from './types';

/** Each call throws an `ApiError` unless the API carries it out. */
export interface Client
  extends DagCalls,
    HealthCalls,
    RunCalls,
    OversightCalls,
    UserCalls,
    InstallationCalls,
    ConfigurationCalls {}

export function createClient(options: ClientOptions): Client {
  const transport = createTransport(options);
  return {
    ...dagCalls(transport),
    ...healthCalls(transport),
    ...runCalls(transport),
    ...oversightCalls(transport),
    ...userCalls(transport),
    ...installationCalls(transport),
    ...configurationCalls(transport),
  };
}
