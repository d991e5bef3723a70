import type { FactName, GetFact } from '../facts';
import type { OpenRun } from './run-scope';
import type { Basis } from './states/instance-states';

const UNCHANGING: readonly FactName[] = ['version', 'params', 'output', 'largeOutput', 'memory'];
/** Roughly what each string that was read costs to keep. */
const BYTES_PER_PART = 200;

/**
 * Works out something about a run, unless an earlier decision did and all that it read is still the same. So thousands
 * of tasks can each use the whole of a map's output, which is put together only once.
 */
export function remembered<T extends { readonly bytes: number }>(
  run: OpenRun,
  name: string,
  work: (run: OpenRun) => T,
): T {
  const { id, createdAt, version, params, type, intervalStart, intervalEnd } = run.record;
  const key = JSON.stringify([name, id.dagId, id.runId, createdAt, version, params, type, intervalStart, intervalEnd]);
  const memory = run.fact('memory', 'process');
  const known = memory.get(key) as { result: T; basis: Basis } | undefined;
  if (known && run.states.agreesWith(known.basis)) return known.result;

  let mayChange = false;
  const fact: GetFact = (asked, about) => {
    mayChange ||= !UNCHANGING.includes(asked);
    return run.fact(asked, about);
  };
  const traced = run.states.tracing(() => work({ ...run, fact }));
  if (!mayChange) memory.set(key, traced, traced.result.bytes + traced.basis.parts.length * BYTES_PER_PART);
  return traced.result;
}
