import { afterEach, expect, test, vi } from 'vitest';
import type { JobState } from '../../lib/engine/attempt/job/state';
import { MACHINES } from '../../lib/runtime/store/stored';
import { isJobSeed, simulate } from '../simulation/scenario';

afterEach(() => void vi.restoreAllMocks());

test.each<[fault: string, symptom: RegExp, mislead: (job: JobState) => JobState]>([
  [
    'a job that is started again when its reply is lost',
    /Two jobs/,
    (job) => (job.step === 'find' ? { ...job, step: 'start' } : job),
  ],
  [
    'a search that does not wait for the job to appear',
    /ended before its job|does not show its job's id/,
    (job) => ({ ...job, doubt: job.doubt && { ...job.doubt, since: 0 } }),
  ],
  [
    'a stop that never reaches the job',
    /never cancelled/,
    (job) => (job.step === 'cancel' ? { ...job, step: 'check' } : job),
  ],
])('the simulation catches %s', async (_fault, symptom, mislead) => {
  const { decide } = MACHINES.attempt;
  vi.spyOn(MACHINES.attempt, 'decide').mockImplementation((id, before, message, context) => {
    const decision = decide(id, before, message, context);
    const { record } = decision;
    if (record?.phase !== 'job' || record === before) return decision;
    return { ...decision, record: { ...record, job: mislead(record.job) } };
  });
  let caught = false;
  for (let seed = 0; seed < 400 && !caught; seed++)
    caught = isJobSeed(seed) && (await simulate(seed)).some((broken) => symptom.test(broken));
  expect(caught).toBe(true);
});
