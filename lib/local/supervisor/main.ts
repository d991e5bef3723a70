// The supervisor starts containers, writes their logs and records how they end. It is a process of its own so that a
// scheduler can be killed without losing any of that, and so that a flood of log lines cannot slow the API.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { openPipeAhead } from '../../agent/process/pipes';
import { MARK_VARIABLE, thisProcess } from '../../agent/process/processes';
import { optimiseLater } from '../optimiser';
import { builtFile } from '../package-files';
import type { openAnswerer } from '../questions';
import { type CleanupTargets, type ContainerEnding, Containers } from '../store/containers';
import { Database } from '../store/database';
import { whenThereIsRoom } from '../store/full-disk';
import { containerNameOf } from './docker';
import type { Instruction, SupervisorMessage, WhenOrphaned } from './link';
import type { Plan } from './plan';
import { runPlan } from './run-plan';

const CHECK_STOPS_MS = 200;

const [databaseFile, whenOrphaned] = process.argv.slice(2) as [string, WhenOrphaned];
const stateFolder = dirname(databaseFile);
const containers = new Containers(new Database(databaseFile));
const self = thisProcess();
/** Each is aborted with the `ContainerEnding` that it should be given. */
const jobs = new Map<string, AbortController>();
/** The jobs that are over, but whose endings wait for room on the disk. */
const unrecorded = new Set<string>();
let closing = false;
let answerStep: ReturnType<typeof openAnswerer> | undefined;

async function supervise(plan: Plan): Promise<void> {
  const { token } = plan.request;
  // Stored before anything starts, so that there is no moment at which a kill would leave something untraceable.
  const cleanup: CleanupTargets = {
    mark: process.env[MARK_VARIABLE],
    ...(plan.runner === 'docker' && !plan.target.isFunction && { dockerContainer: containerNameOf(token) }),
  };
  if (!(await record(() => !closing && containers.take(token, self, cleanup)))) return;
  const controller = new AbortController();
  jobs.set(token, controller);
  let marked: Promise<void> | undefined;
  const ending = await runPlan(plan, stateFolder, {
    stop: controller.signal,
    async ask(question) {
      // It is a bundle of its own, so that a supervisor whose steps ask nothing starts no later.
      answerStep ??= (require(builtFile('questions.js')).openAnswerer as typeof openAnswerer)(databaseFile);
      return answerStep(plan.request.attempt, question);
    },
    // The scheduler's poll notices a start soon enough. Only an end has anything waiting on it.
    running(more, imageDigest) {
      const at = Date.now();
      marked = record(() => containers.markRunning(token, { ...cleanup, ...more }, imageDigest, at));
    },
  });
  const at = Date.now();
  unrecorded.add(token);
  await marked;
  await record(() => containers.end(token, ending, at));
  unrecorded.delete(token);
  jobs.delete(token);
  sendToScheduler('changed');
  exitIfDone();
  if (jobs.size === 0) setImmediate(openPipeAhead);
}

/** Only this process knows how a task ended, so it outlives its scheduler if it must, until it can write that down. */
function record<T>(write: () => T): Promise<T> {
  return whenThereIsRoom(write, () => {
    sendToScheduler('disk full');
    if (unrecorded.size < jobs.size || !(closing || !process.connected)) return;
    sendToScheduler('lingering');
    if (!existsSync(databaseFile)) process.exit(0);
  });
}

function checkStops(): void {
  if (jobs.size === 0) return;
  for (const { token, stopRequest } of containers.stopRequests(self)) {
    jobs.get(token)?.abort({ cause: 'stopped', detail: stopRequest } satisfies ContainerEnding);
  }
}

function abandon(detail: string): void {
  closing = true;
  for (const job of jobs.values()) job.abort({ cause: 'lost', detail } satisfies ContainerEnding);
  exitIfDone();
}

function exitIfDone(): void {
  if (jobs.size === 0 && (closing || !process.connected)) process.exit(0);
}

function sendToScheduler(message: SupervisorMessage): void {
  process.send?.(message, () => {});
}

process.on('message', (instruction: Instruction) => {
  if (instruction.type === 'start') void supervise(instruction.plan);
  else if (instruction.type === 'check stops') checkStops();
  else abandon(instruction.reason);
});
process.on('disconnect', () => {
  if (whenOrphaned === 'stop') abandon('The leeward command that started it was killed.');
  else exitIfDone();
});
process.on('SIGTERM', () => abandon("Leeward's supervisor process was told to stop."));
optimiseLater();
setInterval(checkStops, CHECK_STOPS_MS);
// The scheduler may have died while this process was loading.
exitIfDone();
