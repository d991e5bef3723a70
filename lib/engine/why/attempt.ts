import { fleetOf } from '../attempt/fleet';
import type { AttemptRecord, Draft } from '../attempt/record';
import { taskOf, traitsOf } from '../attempt/task';
import { waitKindOf } from '../attempt/waiting';
import type { GetFact } from '../facts';
import { isComing, isLive } from '../fleet/record';
import { awaitedClaim, type Claim } from '../limits/claims';
import { placeOfHolder } from '../limits/pool';
import { lookingWith } from '../run/run-scope';
import { sentence } from '../sentence';
import type { Blocker } from './blocker';
import { jobBlocker } from './job';

/** Who holds the slots that a run or attempt waits for, and what frees them. */
export function claimBlocker({ pool }: Claim, fact: GetFact): Blocker {
  const record = fact('pool', pool);
  const holders = (record?.holders ?? []).map(({ holder }) => placeOfHolder(holder));
  const [see] = holders;
  const held = see && ({ code: 'holders', holders } as const);
  const atLimit = (blocker: Blocker['blocker'], whose: string, what: string, option: string): Blocker => ({
    blocker,
    see,
    message: sentence`${whose} is at its limit of active ${what}${held}; it starts when one ends or ${option} is raised.`,
  });
  switch (pool.scope) {
    case 'named': {
      const message =
        record?.size === 0
          ? `It waits for pool "${pool.name}", which has no slots; give the pool some.`
          : sentence`It waits for a slot in pool "${pool.name}"${held}; it starts when one is freed or the pool is enlarged.`;
      return { blocker: 'pool', message, see: { ...see, pool: pool.name } };
    }
    case 'dagTasks':
      return atLimit('task_limit', 'Its DAG', 'tasks', 'maxActiveTasks');
    case 'allFunctions':
      return atLimit('task_limit', 'The installation', 'functions', "the orchestrator's maxActiveFunctions");
    case 'dagRuns':
      return atLimit('run_limit', 'Its DAG', 'runs', 'maxActiveRuns');
    case 'allRuns':
      return atLimit('run_limit', 'The installation', 'runs', "the orchestrator's maxActiveRuns");
  }
}

/** What an unfinished attempt waits for. */
export function attemptBlocker(attempt: AttemptRecord, fact: GetFact): Blocker {
  if (attempt.phase === 'job') return jobBlocker(attempt);
  if (attempt.stop) {
    const message = attempt.execution?.lease
      ? `${traitsOf(attempt, fact).platform} cannot stop its function, so it ends when that returns.`
      : 'Its container has been told to stop.';
    return { blocker: 'stopping', message };
  }
  const starting = (): Blocker => ({ blocker: 'nothing', message: `Its ${taskOf(attempt, fact).type} is starting.` });
  switch (attempt.phase) {
    case 'created':
      return { blocker: 'upstream', message: 'Its answer came early, and counts once the task starts.' };
    case 'waiting': {
      const task = taskOf(attempt, fact);
      return waitKindOf(task).why(task, attempt.waiting, lookingWith(fact));
    }
    case 'awaitingSlots': {
      const claim = awaitedClaim(attempt.claims);
      return claim ? claimBlocker(claim, fact) : starting();
    }
    case 'awaitingScheduler':
    case 'queuedToLaunch':
    case 'awaitingCapacity':
    case 'launching':
      return refusalBlocker(attempt, fact) ?? starting();
    case 'awaitingContainer':
      return containerBlocker(attempt, fact);
    case 'finding':
      return { blocker: 'nothing', message: `${attempt.search.why} Its container is being looked for.` };
    case 'running':
      return attempt.execution.startedAt === undefined ? starting() : { blocker: 'nothing', message: 'It is running.' };
    case 'readingOutput':
      return { blocker: 'nothing', message: 'It has exited, and its output is being read from its log.' };
    case 'ended':
      return { blocker: 'nothing', message: attempt.ending.message };
  }
}

function containerBlocker(attempt: Draft<'launch'>, fact: GetFact): Blocker {
  const id = fleetOf(attempt);
  const { containers = [], waiting = [], refusal, shape } = (id && fact('fleet', id)) ?? {};
  const ahead = waiting.findIndex(({ instance }) => instance === attempt.id.instance);
  const launched = containers.filter((container) => isComing(container) && !(refusal && container.state === 'queued'));
  if (ahead < launched.length) return { blocker: 'nothing', message: 'Its container is starting.' };
  const refused = containers.some(({ state }) => state === 'queued') && refusalBlocker({ ...attempt, refusal }, fact);
  if (refused) return refused;
  const count = containers.filter(isLive).length;
  const queue = ahead === 0 ? '' : `, and ${ahead} other ${ahead === 1 ? 'step is' : 'steps are'} before it`;
  const raise = count === shape?.maxContainers ? ' or warm.maxContainers is raised' : '';
  const taken =
    count === 1 ? "Its run's one warm container is taken" : `All ${count} of its run's warm containers are taken`;
  return { blocker: 'task_limit', message: `${taken}${queue}; it starts when one is free${raise}.` };
}

function refusalBlocker(attempt: Draft<'launch'>, fact: GetFact): Blocker | undefined {
  if (!attempt.refusal) return undefined;
  const { platform } = traitsOf(attempt, fact);
  const words = {
    rate: `${platform} is limiting the rate of launches; it starts when its turn comes`,
    quota: `The account is at its ${platform} quota; it starts when other containers stop or the quota is raised`,
    capacity: `${platform} has no capacity for it at the moment; it starts when there is some`,
  };
  return { blocker: 'quota', message: `${words[attempt.refusal.reason]} (${attempt.refusal.detail}).` };
}
