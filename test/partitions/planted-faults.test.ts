import { afterEach, expect, test, vi } from 'vitest';
import type { Context } from '../../lib/engine/decision';
import type { RepairMessage } from '../../lib/engine/repair';
import { MACHINES } from '../../lib/runtime/store/stored';
import { isDataSeed } from '../simulation/data-scenario';
import { simulate } from '../simulation/scenario';

afterEach(() => vi.restoreAllMocks());

function coverTooSoon(): void {
  const { decide } = MACHINES.run;
  vi.spyOn(MACHINES.run, 'decide').mockImplementation((id, record, message, context) => {
    const fact: Context['fact'] = (name, about) =>
      name === 'partitions'
        ? ([{ id: about, writes: 1, update: { at: 0, by: '' } }] as never)
        : context.fact(name, about);
    return decide(id, record, message, { ...context, fact });
  });
}

function forgetRewrites(): void {
  const { decide } = MACHINES.partition;
  vi.spyOn(MACHINES.partition, 'decide').mockImplementation((id, record, message, context) =>
    record && message.type === 'written' ? { record } : decide(id, record, message, context),
  );
}

function refreshAllAtOnce(): void {
  const { decide } = MACHINES.repair;
  const flat = (message: RepairMessage & { type: 'create' }) => message.steps.map((step) => ({ ...step, stage: 1 }));
  vi.spyOn(MACHINES.repair, 'decide').mockImplementation((id, record, message, context) =>
    decide(id, record, message.type === 'create' ? { ...message, steps: flat(message) } : message, context),
  );
}

function overtakeRewrites(): void {
  const { decide } = MACHINES.run;
  vi.spyOn(MACHINES.run, 'decide').mockImplementation((id, record, message, context) => {
    const fact: Context['fact'] = (name, about) =>
      name === 'attempt' && message.type === 'repairStep' ? (undefined as never) : context.fact(name, about);
    return decide(id, record, message, { ...context, fact });
  });
}

function forgetWhatWasTaken(): void {
  const { decide } = MACHINES.run;
  vi.spyOn(MACHINES.run, 'decide').mockImplementation((id, record, message, context) =>
    decide(id, record, message.type === 'ended' ? { ...message, taken: undefined } : message, context),
  );
}

test.each([
  ['a run that forgets what it took from the date before', /read an earlier output/, forgetWhatWasTaken],
  ['a run that does not wait for its partitions', /began before/, coverTooSoon],
  [
    'a partition that forgets that it was written again',
    /is not stale|stale after the refresh|the refresh reran/,
    forgetRewrites,
  ],
  ['a refresh with no stages', /the refresh reran/, refreshAllAtOnce],
  [
    'a stage that does not wait for a partition to hear of its rewrite',
    /the repair of a range reran/,
    overtakeRewrites,
  ],
])('the simulation catches %s', async (_fault, symptom, plant) => {
  plant();
  let caught = false;
  for (let seed = 0; seed < 400 && !caught; seed++)
    caught = isDataSeed(seed) && (await simulate(seed)).some((broken) => symptom.test(broken));
  expect(caught).toBe(true);
});
