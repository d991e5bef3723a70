import { containerRef } from '../../engine/attempt/task';
import type { AttemptId } from '../../engine/launch';
import { Refusal } from '../../spec/errors';
import { iso } from '../../spec/time';
import type { LogRange } from '../ports';
import { readRecord } from '../store/stored';
import type { LogView } from '../views/attempts';
import type { Services } from './commit';

export async function readLog({ ports, factLoader }: Services, id: AttemptId, range: LogRange): Promise<LogView> {
  const attempt = await readRecord(ports.store, 'attempt', id);
  if (!attempt) throw new Refusal('not_found', `"${id.instance}" has no try ${id.tryNumber} in run "${id.runId}".`);
  const { launch, execution } = attempt;
  const ended = attempt.phase === 'ended';
  if (!launch || !execution) return { lines: [], ended };
  const container = await factLoader.withFacts((fact) => containerRef({ ...attempt, launch }, execution.handle, fact));
  const times = { from: execution.startedAt ?? attempt.createdAt, to: (attempt.exit ?? attempt.ending)?.at };
  const { lines, ...cursors } = await ports.runners[container.runner].readLog(container, range, times);
  return { lines: lines.map(({ at, text }) => ({ at: iso(at), text })), ...cursors, ended };
}
