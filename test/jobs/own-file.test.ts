import type { FunctionContext, JobHandlers } from 'leeward';
import { expect, test, vi } from 'vitest';
import { callJob } from '../../lib/function/job';
import type { JobCall } from '../../lib/spec/deploy/jobs';

const giving = (call: JobCall, value: unknown) =>
  callJob({ [call]: () => value } as unknown as JobHandlers<unknown>, call, {}, {} as FunctionContext, {});

test.each<[JobCall, unknown, string]>([
  ['start', 'j-1', 'start must return { id }'],
  ['start', { id: 7 }, 'start must return { id }'],
  ['find', { id: 'x'.repeat(501) }, 'find must return { id }'],
  ['check', undefined, 'check must return { state }'],
  ['check', { state: 'SUCCEEDED' }, 'check must return { state }'],
])('%s is told what to return in place of %j', async (call, value, words) => {
  await expect(giving(call, value)).rejects.toThrow(words);
});

test('a link that is not https is dropped, and the job is kept', async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  expect(await giving('start', { id: 'j', link: 'javascript:alert(1)' })).toEqual({ id: 'j' });
  expect(logged).toHaveBeenCalledWith(expect.stringContaining('must be an https address'));
  logged.mockRestore();
});

test('an output that is no JSON does not hide that the job has ended', async () => {
  expect(await giving('check', { state: 'succeeded', output: { mean: Number.NaN } })).toMatchObject({
    state: 'succeeded',
    result: { threw: 'InvalidOutput', message: expect.stringContaining('mean is NaN') },
  });
});
