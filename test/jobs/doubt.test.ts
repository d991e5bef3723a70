import { Duration } from 'aws-cdk-lib';
import { glueJob, type JobOptions } from 'leeward';
import { afterEach, expect, test, vi } from 'vitest';
import { type FunctionResult, SIGNALS } from '../../lib/spec/deploy/functions';
import { CANNOT_FIND, type JobCall, jobCallIn } from '../../lib/spec/deploy/jobs';
import { StubJobs } from '../../lib/testing/stub-jobs';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';

afterEach(() => void vi.restoreAllMocks());

const threw = (name: string, message = ''): FunctionResult => ({ threw: name, message });
const returned = (value: unknown): FunctionResult => ({ returned: JSON.stringify(value) });
const TIMED_OUT = threw('TimeoutError', 'No answer');

/** Starts a run of one job, whose function answers each kind of call with the list in turn, and then with its last. */
async function scripted(script: Partial<Record<JobCall, FunctionResult[]>>, options?: JobOptions) {
  const calls: JobCall[] = [];
  const answer = (call: JobCall = 'start') => {
    calls.push(call);
    const replies = script[call] ?? [];
    return (replies.length > 1 ? replies.shift() : replies[0]) ?? returned(call === 'start' ? { id: 'j' } : null);
  };
  vi.spyOn(StubJobs.prototype, 'start').mockImplementation(() => answer());
  vi.spyOn(StubJobs.prototype, 'answer').mockImplementation((variables) => answer(jobCallIn(variables)));
  const dag = newDag();
  dag.job('etl', glueJob('orders'), options);
  const faults: string[] = [];
  const subject = engineTest(dag, { faults });
  const run = await subject.start();
  return { subject, run, calls, faults, ended: async () => (await run.finish()).tasks.etl };
}

const RUNNING = returned({ state: 'running' });
const SUCCEEDED = returned({ state: 'succeeded', result: returned(null) });

test('a job whose start got no answer is found, and not started again', async () => {
  const find = [returned(null), threw(SIGNALS.notReady), returned({ id: 'j' })];
  const { ended, calls } = await scripted({ start: [TIMED_OUT], find, check: [SUCCEEDED] });
  expect(await ended()).toMatchObject({ state: 'success', tries: 1 });
  expect(calls).toEqual(['start', 'find', 'find', 'find', 'check']);
});

test('a cancel that races a start with no answer finds the job, and stops it', async () => {
  const check = [RUNNING, returned({ state: 'failed' })];
  const { run, ended, calls } = await scripted({ start: [TIMED_OUT], find: [returned({ id: 'j' })], check });
  await run.cancel();
  expect((await run.why('etl')).message).toMatch(/is being looked for\. TimeoutError: No answer/);
  expect((await ended())?.state).toBe('failed');
  expect(calls).toEqual(['start', 'find', 'cancel', 'check', 'cancel', 'check']);
});

test('a start that is shown to have started nothing is repeated, with no retry to spend', async () => {
  const { ended } = await scripted({ start: [TIMED_OUT, returned({ id: 'j' })], check: [SUCCEEDED] });
  expect(await ended()).toMatchObject({ state: 'success', tries: 2 });
});

test('with no find, a start that throws spends a retry', async () => {
  const { ended } = await scripted({ start: [TIMED_OUT], find: [threw(CANNOT_FIND)] }, { retries: 1 });
  expect(await ended()).toMatchObject({ tries: 2, error: 'Its start threw TimeoutError: No answer.' });
});

test('a refused start is not retried', async () => {
  const { ended } = await scripted({ start: [threw(SIGNALS.fail, 'AccessDenied: No')] }, { retries: 3 });
  expect(await ended()).toMatchObject({ tries: 1, error: 'Its job was refused. AccessDenied: No.' });
});

test('a job that waits for a quota is not timed, and a cancel then ends it with no call', async () => {
  const start = [threw(SIGNALS.notReady, 'Full')];
  const { subject, run, calls } = await scripted({ start }, { timeout: Duration.minutes(1) });
  await subject.advance(Duration.minutes(10));
  expect(await run.why('etl')).toMatchObject({ blocker: 'quota', state: 'queued' });
  await run.cancel();
  expect((await run.outcome()).state).toBe('failed');
  expect(new Set(calls)).toEqual(new Set(['start']));
});

test('a job that cannot be checked for hours raises the alarm, is left alone, and ends as it really does', async () => {
  const check = [threw('TypeError', 'Oops')];
  const { subject, run, ended, calls, faults } = await scripted({ check });
  await subject.advance(Duration.minutes(50));
  expect(faults).toEqual([]);
  await subject.advance(Duration.minutes(80));
  expect((await run.why('etl')).message).toMatch(
    /^It is running\. Its check failed: TypeError: Oops\. .* Its job is j\.$/,
  );
  expect(faults.length).toBeGreaterThan(60);
  check.push(SUCCEEDED);
  expect(await ended()).toMatchObject({ state: 'success', tries: 1 });
  expect(calls).not.toContain('cancel');
});

test.each([
  ['checked', { check: [threw('TypeError', 'Oops')] }],
  ['found', { start: [TIMED_OUT], find: [threw('TypeError', 'Oops')] }],
])('a job that cannot be %s outlasts its timeout and a cancel, until that is forced', async (_, script) => {
  const { subject, run } = await scripted(script, { timeout: Duration.minutes(5), retries: 1 });
  await subject.advance(Duration.minutes(10));
  await run.cancel();
  await subject.advance(Duration.minutes(130));
  expect((await run.outcome()).state).toBe('running');
  expect((await run.why('etl')).message).toMatch(/Oops\. It keeps its slots .* cancel the run with force/);
  await run.cancel({ force: true });
  await subject.advance(Duration.minutes(3));
  expect(await run.outcome()).toMatchObject({ state: 'failed', tasks: { etl: { tries: 1 } } });
});

test('a forced cancel gives up no job over a few failed checks', async () => {
  const check = [threw('TypeError', 'Oops')];
  const { subject, run } = await scripted({ check });
  await subject.advance(Duration.minutes(1));
  await run.cancel({ force: true });
  await subject.advance(Duration.minutes(50));
  check.push(RUNNING);
  await subject.advance(Duration.minutes(30));
  expect((await run.outcome()).state).toBe('running');
});

test('a job that will not stop keeps its run from ending, which says why', async () => {
  const { subject, run } = await scripted({ check: [RUNNING], cancel: [threw(SIGNALS.fail, 'Not now')] });
  await run.cancel();
  await subject.advance(Duration.hours(2));
  expect((await run.outcome()).state).toBe('running');
  expect((await run.why('etl')).message).toMatch(/being cancelled.*Its cancel failed: Not now\. Its job is j\./);
});
