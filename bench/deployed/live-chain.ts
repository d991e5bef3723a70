import type { Task } from 'leeward';
import { warmDag } from '../../test/warm/account';
import { LiveAccount } from './live-account';

export interface LiveChain {
  /** From the trigger to the run's end. */
  readonly seconds: number;
  /** From each step's last act to the next one's first, in milliseconds, shortest first. */
  readonly gaps: readonly number[];
}

/** Each step reads the clock itself as it begins and ends, so the gaps rest on nothing that Leeward records. */
export async function liveChain(node: string, steps: number, work: string): Promise<LiveChain> {
  const { dag } = warmDag();
  const command = ['bash', '-c', `echo "clock $EPOCHREALTIME"; ${work}; echo "clock $EPOCHREALTIME"`];
  let after: Task | undefined;
  for (let step = 0; step < steps; step++) after = dag.task(`step${step}`, { command, after });

  const account = new LiveAccount(node);
  const seconds = await account.secondsToRun(dag);
  const times = account.logged
    .flatMap((line) => /clock ([\d.]+)/.exec(line)?.[1] ?? [])
    .map((time) => Number(time) * 1000)
    .sort((a, b) => a - b);
  if (times.length !== 2 * steps) throw new Error(`${steps} steps logged ${times.length} times.`);
  const gaps = times.flatMap((time, at) => (at > 0 && at % 2 === 0 ? time - (times[at - 1] as number) : []));
  return { seconds, gaps: gaps.sort((a, b) => a - b) };
}
