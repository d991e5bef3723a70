import { UNREACHABLE_EXIT_CODE } from '../../spec/deploy/agent';
import { describeDuration, HOUR, MINUTE } from '../../spec/time';
import type { ContainerReport, Exit } from '../launch';
import { roughly } from '../wake-time';
import type { Fleet } from './fleet';
import { failWaiting, giveBack, launched } from './launching';
import type { Notes } from './protocol';
import { type AgentContainer, type FleetMessage, idleUntil, isComing, isIdle, mayBeAlive, stepName } from './record';

/** An agent that cannot reach Leeward exits by itself well before this. */
const CALL_PATIENCE = 3 * MINUTE;
/** Notes that still cannot be read by then have been spoilt, as a step can do. */
const NOTES_PATIENCE = HOUR;
const NETWORK_ADVICE =
  "Check that the task's subnets reach Lambda, through a public address, a NAT gateway or a VPC endpoint, and that the account has Lambda concurrency to spare.";

/** Gives a container no more steps. Its agent is told to exit at its next call, and the platform later, if it has not. */
export function retire(fleet: Fleet, container: AgentContainer): AgentContainer {
  if (container.state === 'stopping') return container;
  const { now, traits } = fleet;
  return fleet.change(container, { state: 'stopping', since: now, lookAt: roughly(now + traits.stopCheckMs) });
}

export function stop(fleet: Fleet, container: AgentContainer, reason: string): void {
  const { handle } = retire(fleet, container);
  if (handle !== undefined) fleet.effects.push({ do: 'stopAgent', handle, reason: `Leeward: ${reason}` });
}

/** Events can be lost, so the platform is also asked. */
export function check(fleet: Fleet, before: AgentContainer): void {
  const { now, traits, id, record } = fleet;
  const { state, token, handle } = before;
  const wait = state === 'stopping' ? traits.stopCheckMs : state === 'starting' ? MINUTE : traits.earlyCheckMs;
  const container = fleet.change(before, { lookAt: roughly(now + wait) });
  if (state === 'stopping') stop(fleet, container, 'it has no more steps');
  else if (isIdle(container) && now > idleUntil(container, record.shape) + MINUTE) stop(fleet, container, 'it is idle');
  fleet.effects.push({ do: 'inspectAgent', fleet: id, token, handle });
}

export function onReport(fleet: Fleet, { report, asked }: FleetMessage & { type: 'report' }): void {
  const known = fleet.find(report.token);
  if (!known) return;
  let container = launched(fleet, known, report.handle);
  const { handle, status, imageDigest } = report;
  // It was given up while its launch was in doubt.
  if (container.handle === undefined && status !== 'missing') {
    container = fleet.change(container, { handle });
    if (!report.exit) stop(fleet, container, 'it was given up');
  }
  if (imageDigest && !container.imageDigest) container = fleet.change(container, { imageDigest });
  if (report.exit) onExit(fleet, container, report.exit, report.released === true);
  else if (asked) enforceDeadlines(fleet, container, report);
}

/** Only the answer to an inspection is current. Any other report may be old, with the exit on its way. */
function enforceDeadlines(fleet: Fleet, container: AgentContainer, report: ContainerReport): void {
  const { now, traits } = fleet;
  const lost = (detail: string) => onExit(fleet, container, { cause: 'lost', detail, at: now }, true);
  if (report.status === 'missing') {
    const since = container.handle === undefined ? container.since : container.launchedAt;
    if (now - since >= traits.appearanceWaitMs) lost('The platform no longer knows of it.');
  } else if (container.state === 'stopping') {
    if (now - container.since > traits.stopPatienceMs) lost('It did not stop when told to.');
  } else if (container.state === 'starting') {
    const { startedAt } = report;
    const patience = startedAt === undefined ? (traits.startPatienceMs ?? Infinity) : CALL_PATIENCE;
    if (now - (startedAt ?? container.launchedAt) < patience) return;
    stop(fleet, container, 'its agent did not call');
    const detail =
      startedAt === undefined
        ? `It had not started after ${describeDuration(patience)}, and was stopped. If this recurs, check its image's size and its network.`
        : `Its agent had not called Leeward after ${describeDuration(patience)}. ${NETWORK_ADVICE}`;
    failWaiting(fleet, { exit: { cause: 'failed_to_start', detail, at: now } });
  }
}

function onExit(fleet: Fleet, before: AgentContainer, exit: Exit, isReleased: boolean): void {
  const { now, traits } = fleet;
  const { gone = { exit, isReleased } } = before;
  if (before.gone && (gone.isReleased || !isReleased)) return;
  const container = fleet.change(before, {
    gone: { ...gone, isReleased },
    ...(!before.gone && { state: 'stopped', since: now, lookAt: roughly(now + traits.earlyCheckMs) }),
  });
  if (container.hasNotes && container.steps.length > 0) readNotes(fleet, container);
  else onNotes(fleet, container.token, undefined);
  if (isComing(before)) failWaiting(fleet, { exit: exitBeforeCalling(exit) });
}

/** Asks which steps of its batch a container had begun. One that may come back is first kept from beginning more. */
export function readNotes(fleet: Fleet, container: AgentContainer): void {
  const { token, notes: name, since } = container;
  const { id, now } = fleet;
  if (name === undefined || now - since > NOTES_PATIENCE) onNotes(fleet, token, undefined);
  else {
    fleet.change(container, { lookAt: roughly(now + MINUTE) });
    fleet.effects.push({ do: 'readNotes', fleet: id, token, name, mayBeAlive: mayBeAlive(container) });
  }
}

/** Tells the steps of a container that has gone what became of them. Without notes, any of them may have begun. */
export function onNotes(fleet: Fleet, token: string, notes: Notes | undefined): void {
  const container = fleet.find(token);
  if (!container?.gone) return;
  const { steps, gone } = container;
  for (const step of steps) {
    const { request } = step;
    const end = notes?.ended.find(({ id }) => id === stepName(step));
    const isUnnoted = (notes && notes.running !== stepName(step)) || undefined;
    if (end) fleet.tell(step, { ...end, type: 'stepEnded', request, token });
    else fleet.tell(step, { type: 'takenBack', request, token, exit: exitOfStep(gone.exit), isUnnoted });
  }
  // The next steps go alone, or containers that always died before their first note would be replaced for ever.
  if (notes && steps.length > 0) fleet.set({ durations: undefined });
  if (gone.isReleased) {
    fleet.remove(container);
    if (container.handle !== undefined) giveBack(fleet, container);
  } else if (steps.length > 0) fleet.change(container, { steps: [] });
}

function agentExited({ exitCode }: Exit): string {
  return exitCode === UNREACHABLE_EXIT_CODE
    ? `Its agent could not reach Leeward. ${NETWORK_ADVICE}`
    : `Its agent exited with code ${exitCode}. The container's own log stream says why.`;
}

/** The code is the agent's, and proves nothing about a step. */
function exitOfStep(exit: Exit): Exit {
  const { cause, detail, at } = exit;
  return cause === 'exited' ? { cause: 'lost', detail: agentExited(exit), at } : { cause, detail, at };
}

/** No step had begun, so whatever took the container away has done no harm that another try cannot undo. */
function exitBeforeCalling(exit: Exit): Exit {
  const { cause, detail, at } = exitOfStep(exit);
  return { cause: cause === 'lost' || cause === 'stopped' ? 'failed_to_start' : cause, detail, at };
}
