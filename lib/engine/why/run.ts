import { iso } from '../../spec/time';
import { pauseBlocker } from '../dag/blocker';
import { isWork } from '../kinds/table';
import { awaitedClaim } from '../limits/claims';
import { isHeld, pauseOfQueued } from '../run/admission';
import { awaitingBlocker } from '../run/data/awaiting';
import { staleIn } from '../run/data/stale';
import { pastBlocker } from '../run/dependencies';
import { awaitedBy, conditionsOf } from '../run/distant';
import { errorOf } from '../run/failure';
import { hasEnded } from '../run/lifecycle';
import { latestAttemptId, lookingWith, type OpenRun } from '../run/run-scope';
import {
  type Instance,
  instanceId,
  isComposite,
  isItem,
  isMap,
  lineage,
  parentOf,
  seenFrom,
} from '../run/states/instance';
import { choiceOf, type InstanceStatus, isSettled } from '../run/states/instance-status';
import { listed, type Sentence, sentence } from '../sentence';
import { isFinal } from '../states';
import { attemptBlocker, claimBlocker } from './attempt';
import type { Blocker } from './blocker';
import { whereJobIs } from './job';

/** What holds up a run: its admission, or else the task that is nearest to moving it on. */
export function runBlocker(run: OpenRun, now: number): Blocker {
  const { record } = run;
  if (hasEnded(record)) {
    const ending = record.error ? sentence`It has failed: ${record.error}` : 'It has succeeded.';
    return { blocker: 'ended', message: sentence`${ending}${whyStale(run)}` };
  }
  return admissionBlocker(run, now) ?? firstBlocker(run, [...run.states.walk()], now);
}

function whyStale(run: OpenRun, instance?: Instance): string {
  const stale = run.record.stale ? staleIn(run) : undefined;
  if (!stale || (instance && !stale.has(instanceId(instance)))) return '';
  const names = [...stale].filter(([, one]) => !isComposite(one)).map(([id]) => `"${id}"`);
  const subject = instance ? 'It is' : `${listed(names)} ${names.length === 1 ? 'is' : 'are'}`;
  return ` ${subject} stale, because an earlier result has since been redone; \`leeward stale refresh\` reruns all that is.`;
}

function admissionBlocker(run: OpenRun, now: number): Blocker | undefined {
  const { record, fact } = run;
  if (record.stopping) return undefined;
  if (now < record.runAfter)
    return { blocker: 'time', message: `Its run starts at its logical date, ${iso(record.runAfter)}.` };
  if (record.awaiting) return awaitingBlocker(run, lookingWith(fact));
  const claim = awaitedClaim(record.claims);
  const pause = pauseOfQueued(record, fact);
  return pause ? pauseBlocker(record.id.dagId, pause) : claim && claimBlocker(claim, fact);
}

function firstBlocker(run: OpenRun, instances: readonly Instance[], now: number): Blocker {
  const ranks: ((status: InstanceStatus) => boolean)[] = [
    ({ state }) => state === 'running',
    ({ inFlight }) => inFlight === true,
    ({ state }) => state !== 'none' && !isFinal(state),
    ({ waitsForPast }) => waitsForPast === true,
  ];
  for (const matches of ranks) {
    const instance = instances.find(
      (one) => matches(run.states.get(one)) && (!isComposite(one) || run.states.get(one).waitsForPast),
    );
    if (!instance) continue;
    const inner = instanceBlocker(run, instance, now);
    const see = inner.see ?? { ...run.record.id, instance: instanceId(instance) };
    const asked = new Set(instances.filter(isMap).map(instanceId));
    const map = [...lineage(instance)].slice(1).findLast((around) => asked.has(instanceId(around)));
    const progress = map && ` In "${instanceId(map)}", ${remainingIn(run, map)}.`;
    return { ...inner, see, message: sentence`"${instanceId(instance)}": ${inner.message}${progress}` };
  }
  return { blocker: 'nothing', message: 'It is about to move on.' };
}

function remainingIn({ states }: OpenRun, map: Instance): string {
  const items = states.inside(map);
  const left = items.filter((item) => !isSettled(states.get(item))).length;
  return `${left} of ${items.length} ${items.length === 1 ? 'item' : 'items'} ${left === 1 ? 'remains' : 'remain'}`;
}

export function instanceBlocker(run: OpenRun, instance: Instance, now: number): Blocker {
  const { states, fact } = run;
  const status = states.get(instance);
  const latest = () => (status.tries > 0 ? fact('attempt', latestAttemptId(run, instance)) : undefined);
  const job = instance.node.spec.type === 'job' ? whereJobIs(latest()?.job) : undefined;
  const where = job && ` ${job}`;
  if (isSettled(status))
    return {
      blocker: 'ended',
      message: sentence`${endedMessage(run, instance, status)}${where}${whyStale(run, instance)}`,
    };
  const attempt = latest();
  if (status.inFlight && status.state !== 'queued' && status.state !== 'running' && status.state !== 'deferred') {
    if (attempt?.phase === 'job') return attemptBlocker(attempt, fact);
    return { blocker: 'stopping', message: 'Its last container has been told to stop, and has not yet.' };
  }
  if (status.inFlight)
    return attempt && !attempt.ending
      ? attemptBlocker(attempt, fact)
      : { blocker: 'nothing', message: 'It is about to move on.' };
  if (status.state === 'running') return firstBlocker(run, [...states.walk([instance])], now);
  if (status.state === 'up_for_retry' || status.state === 'up_for_reschedule') {
    return {
      blocker: 'time',
      message: sentence`It tries again at ${iso(attempt?.next?.at ?? now)}, or sooner if cleared; last time: ${attempt?.ending?.message}${where}`,
    };
  }
  const past = status.waitsForPast && pastBlocker(run, instance);
  if (past) {
    const message = `It depends on the past, and "${past.task}" is ${past.state} in run "${past.run.runId}"; it starts when that succeeds, so clear or mark it there.`;
    return { blocker: 'earlier_run', see: { ...past.run, instance: past.task }, message };
  }
  return (
    admissionBlocker(run, now) ??
    (status.state === 'scheduled' ? slotBlocker(run) : upstreamBlocker(run, instance, now))
  );
}

function slotBlocker({ record, states, fact }: OpenRun): Blocker {
  const pause = isHeld(record, { fact }) ? fact('dag', record.id.dagId)?.pause : undefined;
  if (pause) return pauseBlocker(record.id.dagId, pause);
  const limit = states.graph.spec.maxActiveTasksPerRun;
  return {
    blocker: 'task_limit',
    message: `Its run is at its limit of ${limit} active tasks; it starts when one ends.`,
  };
}

function upstreamBlocker(run: OpenRun, instance: Instance, now: number): Blocker {
  const { node } = instance;
  const parent = parentOf(instance);
  if (parent && run.states.get(parent).state !== 'running') return instanceBlocker(run, parent, now);
  if (parent && isItem(instance))
    return {
      blocker: 'task_limit',
      message: `Its map runs ${node.spec.map?.concurrency} items at a time, and ${remainingIn(run, parent)}; it starts when its turn comes.`,
    };
  const awaited = [...new Set([...node.upstream, ...conditionsOf(node), ...node.setups, ...awaitedBy(node)])]
    .map((other) => seenFrom(instance, other))
    .filter((other) => !isSettled(run.states.get(other)));
  const names = awaited.map((other) => {
    const { state, items } = run.states.get(other);
    return `"${instanceId(other)}" (${items ? remainingIn(run, other) : state})`;
  });
  const see = awaited[0] && { ...run.record.id, instance: instanceId(awaited[0]) };
  return {
    blocker: 'upstream',
    see,
    message: `It waits for ${listed(names)} to finish, under the rule ${node.spec.triggerRule}.`,
  };
}

function endedMessage(run: OpenRun, instance: Instance, { state, by }: InstanceStatus): Sentence {
  if (by === 'omitted') return 'Its backfill left it out; clear it to run it.';
  if (by === 'stop') return 'Its run was stopped first; clear the failures to run it.';
  if (by === 'mark') return `It was marked as ${state === 'success' ? 'a success' : state}; clear it to run it again.`;
  if (by !== 'rule')
    return state === 'failed'
      ? sentence`It has failed, and runs again if cleared: ${errorOf(run, instance)}`
      : `It has ended as ${state}; clear it to run it again.`;
  const parent = parentOf(instance);
  if (parent && run.states.get(parent).by === 'rule') return `It is ${state} with the rest of "${instanceId(parent)}".`;
  const { node } = instance;
  const statusOf = (other: Instance['node']): InstanceStatus => run.states.get(seenFrom(instance, other));
  const condition = conditionsOf(node).find(
    (other) => choiceOf(other, statusOf(other))?.includes(node.spec.id) === false,
  );
  if (condition && state === 'skipped')
    return `It was skipped by ${isWork(condition.spec) ? 'task' : condition.spec.type} "${condition.spec.id}"; clear that to decide again.`;
  const names = [...new Set([...node.upstream, ...node.setups])]
    .sort((a, b) => Number(statusOf(a).state === 'success') - Number(statusOf(b).state === 'success'))
    .map((other) => `"${other.spec.id}" (${statusOf(other).state})`);
  return `It is ${state} under the rule ${node.spec.triggerRule}, after ${listed(names) || 'its list had no value'}; repair those to change that.`;
}
