export type { SentAlert } from './alerts';
export { DagTest, type DagTestOptions, type Stubbing } from './dag-test';
export { type SmokeCase, type SmokeTestOptions, smokeTest } from './smoke-test';
export type { Launch, Stub } from './stub-runner';
export type { RunOutcome, TestRun } from './test-run';
