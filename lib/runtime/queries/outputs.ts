import { outputOfAttempt } from '../../engine/attempt/waiting';
import type { GetFact, Memory } from '../../engine/facts';
import { kindOf } from '../../engine/kinds/table';
import type { RunId } from '../../engine/launch';
import { type OpenRun, openRun, outputOf } from '../../engine/run/run-scope';
import type { Instance } from '../../engine/run/states/instance';
import { Absent, sentenceOf } from '../../engine/values/evaluate';
import { Refusal, unlessInvalid } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import type { Services } from '../core/commit';
import { findInstance, findRun } from '../store/find';
import { readRecord } from '../store/stored';
import type { OutputView } from '../views/attempts';

/** Abandons an output that needs a blob. */
class LeftOut {}

/** What is remembered may have been made from a blob. */
const NO_MEMORY: Memory = { get: () => undefined, set: () => {} };

function hasOutput({ states }: OpenRun, instance: Instance): boolean {
  const { spec } = instance.node;
  return states.get(instance).state === 'success' && kindOf(spec).hasOutput?.(spec) === true;
}

export function wholeOutput(run: OpenRun, instance: Instance): OutputView {
  const output = hasOutput(run, instance)
    ? unlessInvalid(() => outputOf(run, instance, { bytes: Number.MAX_SAFE_INTEGER }))
    : null;
  return { output: output ?? null };
}

/** For a reply that lists outputs, which a few large ones would take past what Lambda can return. */
export function outputIfSmall(run: OpenRun, instance: Instance): OutputView & { outputLeftOut?: true } {
  const fact: GetFact = (name, about) => {
    if (name === 'largeOutput') throw new LeftOut();
    return name === 'memory' ? NO_MEMORY : run.fact(name, about);
  };
  try {
    return wholeOutput({ ...run, fact }, instance);
  } catch (thrown) {
    if (thrown instanceof LeftOut) return { output: null, outputLeftOut: true };
    throw thrown;
  }
}

/** One output, of any size that a task may give. Without a try, it is the one that later tasks read. */
export async function readOutput(
  { ports: { store }, factLoader }: Services,
  id: RunId,
  instanceId: string,
  tryNumber?: number,
): Promise<OutputView> {
  if (tryNumber !== undefined) {
    const attempt = await readRecord(store, 'attempt', { ...id, instance: instanceId, tryNumber });
    if (!attempt) throw new Refusal('not_found', `"${instanceId}" has no try ${tryNumber} in run "${id.runId}".`);
    const { largeOutput } = attempt;
    if (!largeOutput) return { output: outputOfAttempt(attempt) ?? null };
    return { output: await factLoader.withFacts((fact) => fact('largeOutput', largeOutput.key).value) };
  }
  const record = await findRun(store, id);
  const output = await factLoader.withFacts((fact) => {
    const run = openRun(record, fact);
    const instance = findInstance(run, instanceId);
    try {
      return hasOutput(run, instance) ? outputOf(run, instance) : null;
    } catch (error) {
      if (error instanceof Absent) return null;
      throw new Refusal('conflict', sentenceOf(error));
    }
  });
  if (Buffer.byteLength(JSON.stringify(output)) <= LIMITS.agentOutputBytes) return { output };
  throw new Refusal(
    'conflict',
    `The output of "${instanceId}" is over ${LIMITS.agentOutputBytes / 2 ** 20} MiB. Read those of the tasks inside it, one at a time.`,
  );
}
