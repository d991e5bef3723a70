import { afterEach, expect, test, vi } from 'vitest';
import { StoredNotes } from '../../lib/aws/runners/agent/stored-notes';
import { fleetMachine } from '../../lib/engine/fleet/machine';
import { MACHINES } from '../../lib/runtime/store/stored';
import { MINUTE } from '../../lib/spec/time';
import { storm } from './storm';

afterEach(() => void vi.restoreAllMocks());

const { decide: decideAttempt } = MACHINES.attempt;
const onAttempt = (faulty: typeof decideAttempt) => vi.spyOn(MACHINES.attempt, 'decide').mockImplementation(faulty);
const onFleet = (faulty: typeof fleetMachine.decide) => vi.spyOn(MACHINES.fleet, 'decide').mockImplementation(faulty);

test.each<[fault: string, symptom: RegExp, plant: () => unknown]>([
  [
    'a step whose container died is given to another on the same try',
    /Two containers/,
    () =>
      onAttempt((id, record, message, context) =>
        decideAttempt(id, record, message.type === 'takenBack' ? { ...message, exit: undefined } : message, context),
      ),
  ],
  [
    'the notes of a container that died are taken to show that it had begun nothing',
    /Two containers/,
    () => vi.spyOn(StoredNotes.prototype, 'read').mockResolvedValue({ ended: [] }),
  ],
  [
    'a container that died takes its whole batch with it',
    /more than one step/,
    () => vi.spyOn(StoredNotes.prototype, 'read').mockResolvedValue(undefined),
  ],
  [
    'the notes of a container that may come back are not closed',
    /Two containers/,
    () => {
      const { read, drop } = StoredNotes.prototype;
      vi.spyOn(StoredNotes.prototype, 'read').mockImplementation(function (this: StoredNotes, name) {
        return read.call(this, name, false);
      });
      vi.spyOn(StoredNotes.prototype, 'drop').mockImplementation(function (this: StoredNotes, name) {
        return drop.call(this, name, false);
      });
    },
  ],
  [
    'a leased step ends at a cancel, without waiting for its container',
    /before its last container stopped|went over/,
    () =>
      onAttempt((id, record, message, context) => {
        const isLeased = message.type === 'stop' && record?.phase === 'running' && record.execution.agent;
        const waiting = isLeased && {
          ...record,
          phase: 'awaitingContainer',
          askedAt: 0,
          execution: undefined,
          stop: undefined,
        };
        return decideAttempt(id, (waiting || record) as typeof record, message, context);
      }),
  ],
  [
    'an idle container is never retired',
    /outlived its use/,
    () =>
      onFleet((id, record, message, context) => {
        const isKept = record?.containers.some(({ since }) => context.now - since < 7 * MINUTE);
        return isKept && ['idle', 'wake'].includes(message.type)
          ? { record }
          : fleetMachine.decide(id, record, message, context);
      }),
  ],
  [
    'a fleet does not tell the steps of a container that has gone',
    /never ended/,
    () =>
      onFleet((id, record, message, context) => {
        const decision = fleetMachine.decide(id, record, message, context);
        const effects = decision.effects?.filter(
          (effect) => effect.do !== 'send' || effect.envelope.message.type !== 'takenBack',
        );
        return { ...decision, effects };
      }),
  ],
])('the simulation notices when %s', async (_, symptom, plant) => {
  plant();
  let found = '';
  for (let seed = 0; seed < 100 && !symptom.test(found); seed++) found = (await storm(seed)).join('\n');
  expect(found).toMatch(symptom);
});
