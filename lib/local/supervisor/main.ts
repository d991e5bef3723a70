// The supervisor starts containers, writes their logs and records how they end. It is a process of its own so that a
// scheduler can be killed without losing any of that, and so that a flood of log lines cannot slow the API.
import { dirname } from 'node:path';
import { Containers, type Ending } from '../containers';
import { Database } from '../database';
import type { Plan } from '../plan';
import { thisProcess } from '../processes';
import type { Instruction, WhenOrphaned } from './link';
import { runPlan } from './run-plan';

const LOOK_EVERY_MS = 200;

const [databaseFile, whenOrphaned] = process.argv.slice(2) as [string, WhenOrphaned];
const stateFolder = dirname(databaseFile);
const containers = new Containers(new Database(databaseFile));
const self = thisProcess();
/** Each is aborted with the `Ending` that it should be given. */
const jobs = new Map<string, AbortController>();
let closing = false;

async function supervise(plan: Plan): Promise<void> {
  const { token } = plan.request;
  if (closing || !containers.take(token, self)) return;
  const controller = new AbortController();
  jobs.set(token, controller);
  const ending = await runPlan(plan, stateFolder, {
    stop: controller.signal,
    // The scheduler's patrol notices a start soon enough. Only an end has anything waiting on it.
    running: (footprint, imageDigest) => containers.markRunning(token, footprint, imageDigest),
  });
  containers.end(token, ending);
  jobs.delete(token);
  tellScheduler();
  exitIfDone();
}

function look(): void {
  if (jobs.size === 0) return;
  for (const { token, stopRequest } of containers.stopRequests(self)) {
    jobs.get(token)?.abort({ cause: 'stopped', detail: stopRequest } satisfies Ending);
  }
}

function abandon(detail: string): void {
  closing = true;
  for (const job of jobs.values()) job.abort({ cause: 'lost', detail } satisfies Ending);
  exitIfDone();
}

function exitIfDone(): void {
  if (jobs.size === 0 && (closing || !process.connected)) process.exit(0);
}

function tellScheduler(): void {
  process.send?.('changed', () => {});
}

process.on('message', (instruction: Instruction) => {
  if (instruction.type === 'start') void supervise(instruction.plan);
  else if (instruction.type === 'look') look();
  else abandon(instruction.reason);
});
process.on('disconnect', () => {
  if (whenOrphaned === 'stop') abandon('The leeward command that started it was killed.');
  else exitIfDone();
});
process.on('SIGTERM', () => abandon("Leeward's supervisor process was told to stop."));
setInterval(look, LOOK_EVERY_MS);
// The scheduler may have died while this process was loading.
exitIfDone();
