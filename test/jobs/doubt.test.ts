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
  const subject = engineTest(dag);
  const run = await subject.start();
  return { subject, run, calls, ended: async () => (await run.finish()).tasks.etl };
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

test('a failing check fails no job for an hour, after which it is cancelled, lost and not retried', async () => {
  const { subject, run, ended, calls } = await scripted({ check: [threw('TypeError', 'Oops')] }, { retries: 2 });
  await subject.advance(Duration.minutes(50));
  expect((await run.why('etl')).message).toBe('It is running. Its check failed: TypeError: Oops. Its job is j.');
  expect(await ended()).toMatchObject({ tries: 1, error: expect.stringMatching(/may still be running.*Oops/) });
  expect(calls.slice(-2)).toEqual(['check', 'cancel']);
});

test('a job that will not stop keeps its run from ending, which says why', async () => {
  const { subject, run } = await scripted({ check: [RUNNING], cancel: [threw(SIGNALS.fail, 'Not now')] });
  await run.cancel();
  await subject.advance(Duration.hours(2));
  expect((await run.outcome()).state).toBe('running');
  expect((await run.why('etl')).message).toMatch(/being cancelled.*Its cancel failed: Not now\. Its job is j\./);
});
