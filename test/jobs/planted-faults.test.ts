import { afterEach, expect, test, vi } from 'vitest';
import type { JobState } from '../../lib/engine/attempt/job/state';
import { attemptIdFrom } from '../../lib/engine/launch';
import { MACHINES } from '../../lib/runtime/store/stored';
import { HOUR, MINUTE } from '../../lib/spec/time';
import { JobService } from '../simulation/jobs';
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

test.each([
  ['accepts the alarm if an injected fault broke each call of the hour', undefined, []],
  ['reports the alarm if one call of the hour failed by itself', 30 * MINUTE, ['A job cannot be asked about']],
])('the simulation %s', async (_name, ownFailureAfter, expected) => {
  const { call } = JobService.prototype;
  let outage: { instance: string; since: number; hasOwnFailure?: true } | undefined;
  let lasted = 0;
  vi.spyOn(JobService.prototype, 'call').mockImplementation(async function (this: JobService, ...args) {
    const reply = await call.apply(this, args);
    const [kind, , variables] = args;
    if (kind !== 'check') return reply;
    const [instance, now] = [JSON.stringify(attemptIdFrom(variables)), this.requests.at(-1) ?? 0];
    outage ??= { instance, since: now };
    if (instance !== outage.instance || lasted > 1.5 * HOUR) return reply;
    lasted = now - outage.since;
    const isOwn = !outage.hasOwnFailure && lasted > (ownFailureAfter ?? Infinity);
    if (isOwn) outage.hasOwnFailure = true;
    return { result: { threw: 'Error', message: isOwn ? 'A bug' : 'Injected: the service is down' }, log: [] };
  });
  for (let seed = 0; !outage; seed++) {
    const broken = isJobSeed(seed) ? await simulate(seed) : [];
    if (outage) expect([...new Set(broken.map((line) => line.split(',')[0]))]).toEqual(expected);
  }
  expect(lasted).toBeGreaterThan(1.5 * HOUR);
});
