import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Duration, Stack } from 'aws-cdk-lib';
import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { Dag, Pool, type RunOptions, TaskFunction } from 'leeward';
import { DagTest, type Stub } from 'leeward/testing';
import { toItem } from '../../lib/aws/store/dynamo-items';
import { FAULT_ALLOWANCE } from '../../lib/engine/attempt/ending';
import type { AttemptRecord } from '../../lib/engine/attempt/record';
import type { RunId } from '../../lib/engine/launch';
import type { Waiter } from '../../lib/engine/limits/pool';
import { splitInstanceId } from '../../lib/engine/run/states/instance';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { valueIn } from '../../lib/runtime/store/stored';
import type { TaskSpec } from '../../lib/spec/dag';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { DAY, iso, MINUTE, SECOND } from '../../lib/spec/time';
import { literal } from '../../lib/spec/values/expression';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { type Props, workshop } from '../support/dags';
import { bindingFor, Cloud, START } from './cloud';
import { isDataSeed, simulateData } from './data-scenario';
import type { Execution } from './fargate';
import { jobBindingFor } from './jobs';
import { functionBindingFor } from './lambda';
import { type Behaviour, type Chance, randomDag, seeded, stubOf } from './random-dag';
import { Referee } from './referees/referee';
import { randomWeather } from './weather';

/** The schedule is registered long before its first slot, however the weather delays that. */
const FIRST_SLOT = START + 20 * MINUTE - 10 * SECOND;
const slotAt = (n: number) => FIRST_SLOT + n * 2 * MINUTE;

let shop: ReturnType<typeof workshop> | undefined;
let jobFunction: TaskFunction;
let made = 0;

/** Making a container takes longer than a seed does, so seeds share the one that has the container. */
function sharedShop() {
  if (made++ % 20 === 0 || !shop) {
    shop = workshop();
    new Pool(shop.stack, 'shared', { orchestrator: shop.orchestrator, slots: 2 });
    // The file is never bundled or run. The model of Lambda answers for it.
    const entry = join(__dirname, 'jobs.ts');
    jobFunction = new TaskFunction(shop.stack, 'Job', { orchestrator: shop.orchestrator, entry });
  }
  const { stack, orchestrator, container } = shop;
  // DAG ids may repeat in another environment.
  const own = new Stack(stack.node.root as Stack, `Seed${made}`, { env: { account: String(made) } });
  const lambda = Lambda.fromFunctionName(own, 'Imported', 'step');
  return {
    called: new TaskFunction(own, 'Step', { orchestrator, lambda }),
    dag: <Params>(id: string, props?: Props<Params>) =>
      new Dag(own, id, { orchestrator, ...props, defaults: { container } }),
  };
}

/** Each call of a job costs as much as a task does, so few seeds have jobs, and those have fewer tasks. */
export const isJobSeed = (seed: number): boolean => seeded(`has jobs ${seed}`).oneIn(7);

/** Plays one seed, and gives the promises that were broken. */
export async function simulate(seed: number): Promise<string[]> {
  if (isDataSeed(seed)) return simulateData(seed, sharedShop().dag);
  const chance = seeded(seed);
  const weather = randomWeather(chance);
  const slots = chance.pick([0, 0, 1, 2]);
  const link = chance.pick(['none', 'none', 'none', 'none', 'asset', 'trigger']);
  const maxActiveRuns = chance.pick([undefined, undefined, 1, 2]);
  const limits = (): Props => ({
    maxActiveRuns: chance.pick([1, 2]),
    maxActiveTasks: chance.pick([undefined, undefined, 2]),
  });
  const extra = (): RunOptions => ({
    ...(chance.oneIn(3) && { pool: 'shared', poolSlots: chance.pick([1, 1, 2]) }),
    spot: chance.oneIn(6),
    priority: chance.below(2),
  });
  const schedule = {
    schedule: '*/2 * * * *',
    startDate: iso(slotAt(-1)),
    endDate: iso(slotAt(slots - 1)),
    catchup: chance.oneIn(2),
  };
  const shop = sharedShop();
  // A generator of its own, so that a seed with no function plays as it would if there were no such thing.
  const mix = seeded(`functions ${seed}`);
  const [share, maxActiveFunctions] = [mix.pick([0, 0, 0, 0.5, 1]), mix.pick([1, 2, 50])];
  const functionFor = () => (mix.fraction() < share ? shop.called : undefined);
  const jobs = seeded(`jobs ${seed}`);
  const hasJobs = isJobSeed(seed);
  const jobFor = () => (hasJobs && !jobs.oneIn(3) ? jobFunction : undefined);
  const main = randomDag(
    shop,
    'main',
    chance,
    { ...limits(), ...schedule },
    extra,
    Math.min(chance.pick([2, 3, 6]), hasJobs ? 2 : Infinity),
    functionFor,
    jobFor,
  );
  const built = [main];
  if (link !== 'none') {
    built.push(
      randomDag(
        shop,
        'other',
        chance,
        { ...limits(), assets: link === 'asset' ? 'made' : undefined },
        extra,
        2,
        functionFor,
      ),
    );
    if (link === 'asset') main.dag.join('publish', { writes: ['made'] });
    else main.dag.trigger('start_other', { dag: 'other', wait: true });
  }
  const dags = built.map(({ dag }) => dag);
  const behaviours = new Map(built.map(({ dag, behave }) => [dag.id, behave]));

  const manifest = withWarmTasks(compileDags(dags).manifest, seed);
  const referee = new Referee(manifest, maxActiveRuns, maxActiveFunctions);
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather,
    settings: { maxActiveRuns, maxActiveFunctions },
    behave: ({ attempt, command }) => ({
      ...(behaviours.get(attempt.dagId) as Behaviour)({ instance: attempt.instance, command }),
      ...interrupt(attempt),
    }),
    onLaunch(execution) {
      referee.onLaunch(execution, cloud.alive);
      holdSometimes();
    },
    explains: (message, fields) => referee.jobs.isTrueAlarm(message, fields, cloud.clock.now()),
    shortestAgentSleepMs: 2 * SECOND,
    onAgentGone: (idleMs) => referee.onAgentGone(idleMs),
    onWrite(row) {
      referee.onWrite(row, cloud.fargate.alive, cloud.clock.now());
      if (hasJobs) referee.onWriteWithJobs(row, cloud);
      if (row?.sk?.S?.startsWith('waiter/')) holdWaiter(valueIn(toItem(row)));
    },
  });
  cloud.lambda.jobService.quota = jobs.pick([1, 3, Infinity]);

  let actions = 0;
  const at = (time: number, action: () => Promise<unknown>) => {
    actions++;
    cloud.clock.after(Math.max(0, time - cloud.clock.now()), () =>
      action()
        .catch((error) =>
          referee.check(error.name === 'Refusal' && error.code !== 'invalid', `A command failed: ${error.stack}`),
        )
        .finally(() => actions--),
    );
  };
  const sometime = () => FIRST_SLOT + chance.below(8 * MINUTE);
  const deploy = (revision: number) => () => {
    const bindings = {
      values: {},
      containers: {
        'Data/Tools': bindingFor(cloud.fargate, revision),
        [shop.called.node.path]: functionBindingFor(revision),
        [jobFunction.node.path]: jobBindingFor(revision),
      },
    };
    return cloud.request((runtime) => runtime.register('stack', manifest, bindings));
  };
  const rest = () => cloud.runUntil(cloud.clock.now() + 5 * DAY, () => actions > 0);

  const repaired = new Map<string, RunId>();
  const repair = (run: RunId, command: (runtime: Runtime) => Promise<unknown>, afterMs: number) => {
    repaired.set(run.runId, run);
    at(cloud.clock.now() + afterMs, () => cloud.request(command));
  };
  // A repair at a random time seldom finds its task running, so these are aimed at one that has just begun.
  const aim = seeded(`aim ${seed}`);
  let interruptions = aim.pick([0, 0, 1, 2, 3]);
  function interrupt({ dagId, runId, instance }: Execution['attempt']): Stub | undefined {
    if (dagId !== 'main' || interruptions === 0 || aim.oneIn(3)) return undefined;
    const run = { dagId, runId };
    const command = randomRepair(referee, aim, run, splitInstanceId(instance).task, `interruption ${interruptions--}`);
    repair(run, command, aim.below(20 * SECOND));
    // Some end by themselves as the stop arrives.
    return { takes: Duration.seconds(aim.pick([20, 300, 300])) };
  }

  const pauseAt = (from: number, holdsTasks: boolean) =>
    at(from, async () => {
      await cloud.request((runtime) => runtime.pause('main', { holdsTasks }, TESTER));
      at(from + 5 * MINUTE, () => cloud.request((runtime) => runtime.resume('main', TESTER)));
    });
  // Some holds race with a launch and with the tasks that follow it.
  const holding = seeded(`holds ${seed}`);
  let holds = holding.pick([0, 0, 1, 2]);
  const losesNoSlot = () => schedule.catchup || cloud.clock.now() > slotAt(slots - 1);
  function holdSometimes(): void {
    if (holds === 0 || !losesNoSlot() || holding.oneIn(2)) return;
    holds--;
    pauseAt(cloud.clock.now() + holding.pick([0, holding.below(MINUTE)]), true);
  }
  // Those seldom find a task that waits for a pool or a quota, so this one is aimed at a task that has just joined a line.
  let holdsWaiter = !seeded(`holds a waiter ${seed}`).oneIn(4);
  function holdWaiter({ holder }: Waiter): void {
    if (!holdsWaiter || holder.kind === 'run' || holder.id.dagId !== 'main' || !losesNoSlot()) return;
    holdsWaiter = false;
    pauseAt(cloud.clock.now(), true);
  }

  at(START, deploy(1));
  if (chance.oneIn(2)) at(sometime(), deploy(2));
  const backfills = chance.oneIn(6);
  if (backfills) {
    const request = {
      from: slotAt(-1),
      to: slotAt(slots),
      dates: chance.pick(['failed', 'all'] as const),
      idempotencyKey: 'fill',
    };
    referee.mayUpgrade.add('main');
    at(sometime(), () => cloud.request((runtime) => runtime.backfill('main', request, TESTER)));
  }
  if (schedule.catchup && chance.oneIn(3)) pauseAt(sometime() - 4 * MINUTE, chance.oneIn(2));

  const triggers = slots === 0 || chance.oneIn(3) ? 1 : 0;
  if (triggers > 0) {
    const taskIds = manifest.dags[0]?.tasks.map(({ id }) => id) ?? [];
    at(sometime(), async () => {
      const { runId } = await cloud.request((runtime) => runtime.trigger('main', { idempotencyKey: 'once' }, TESTER));
      const run = { dagId: 'main', runId };
      for (let n = chance.pick([0, 1, 3]); n > 0; n--) {
        const command = randomRepair(referee, chance, run, chance.pick(taskIds), `repair ${n}`);
        repair(run, command, chance.pick([0, chance.below(3 * SECOND), chance.below(4 * MINUTE)]));
      }
    });
  }
  await rest();
  interruptions = 0;
  for (const run of repaired.values()) {
    referee.check((await cloud.observer().run(run)).endedAt !== undefined, 'A repaired run never ended');
    at(cloud.clock.now(), () =>
      cloud.request((runtime) => runtime.clear(run, { tasks: 'all', idempotencyKey: 'last' }, TESTER)),
    );
    await rest();
  }

  const attempts = referee.atRest(cloud);
  const observer = cloud.observer();
  const runs = (await observer.runs({ dagId: 'main' })).items;
  const slotsRun = runs
    .flatMap(({ type, logicalDate }) => (type === 'manual' ? [] : [Date.parse(logicalDate)]))
    .reverse();
  referee.check(
    isDeepStrictEqual(
      slotsRun,
      Array.from({ length: slots + 1 }, (_, n) => slotAt(n - 1)),
    ),
    `The slots run were ${slotsRun.map(iso)}`,
  );
  referee.check(runs.length === slotsRun.length + triggers, `One trigger made ${runs.length - slotsRun.length} runs`);
  const otherRuns = link === 'none' ? [] : (await observer.runs({ dagId: 'other' })).items;
  if (link === 'asset') referee.check(otherRuns.length > 0, 'The asset started no run');
  if (link === 'trigger' && repaired.size === 0 && !backfills)
    referee.check(otherRuns.length === runs.length, `${runs.length} runs triggered ${otherRuns.length}`);

  const expected = await withoutFaults(
    dags,
    built.flatMap(({ stubFor }) => [...stubFor.keys()]),
    behaviours,
  );
  for (const run of [...runs, ...otherRuns]) {
    const { state, tasks } = await observer.result(run);
    referee.check(
      run.endedAt !== undefined,
      `Run ${run.runId} of ${run.dagId} never ended: ${JSON.stringify(await observer.why(run.dagId, run.runId))}`,
    );
    if (attempts.some((attempt) => (link === 'trigger' || attempt.id.runId === run.runId) && gaveUp(attempt))) continue;
    const outcome = summary(state, tasks);
    referee.check(
      isDeepStrictEqual(outcome, expected.get(run.dagId)),
      `Run ${run.runId} of ${run.dagId} gave ${JSON.stringify(outcome)}, not ${JSON.stringify(expected.get(run.dagId))}`,
    );
  }
  for (const { id, retryState, next } of attempts) {
    if (!next || next.retryState.retries === retryState.retries) continue;
    const container = [...cloud.fargate.containers, ...cloud.lambda.executions, ...cloud.lambda.jobService.jobs].find(
      ({ attempt }) => isDeepStrictEqual(attempt, id),
    );
    const fails =
      container && behaviours.get(id.dagId)?.({ instance: id.instance, command: container.command }).exitCode;
    referee.check(Boolean(fails), `${id.instance} spent a retry on the platform's fault`);
  }
  return [...referee.broken, ...cloud.surprises];
}

/** The share of a seed's container tasks that are warm. */
export function warmShareOf(seed: number): number {
  return seeded(`warm share ${seed}`).pick([0, 0, 0, 0.5, 1]);
}

/** Makes some container tasks warm. The outcome is then compared with that of the same DAGs without. */
function withWarmTasks(manifest: Manifest, seed: number): Manifest {
  const [share, chance] = [warmShareOf(seed), seeded(`warm ${seed}`)];
  const warm = {
    maxContainers: chance.pick([1, 1, 2, 4]),
    idleMs: chance.pick([0, 3, 15]) * SECOND,
    stepsPerContainer: chance.pick([undefined, undefined, undefined, 1, 3]),
  };
  // A Python step that is not warm has an agent to itself. Its command stays, since that decides how it behaves here.
  const python = { function: 'steps:run', arguments: literal({}) };
  const warmed = (task: TaskSpec) =>
    task.type === 'container' && chance.fraction() < share
      ? { ...task, ...(chance.oneIn(8) ? { python } : { warm }) }
      : task;
  return { ...manifest, dags: manifest.dags.map((dag) => ({ ...dag, tasks: dag.tasks.map(warmed) })) };
}

function randomRepair({ teardowns }: Referee, chance: Chance, run: RunId, task: string, idempotencyKey: string) {
  const tasks = [task];
  const variant = seeded(`${run.runId} ${task} ${idempotencyKey}`);
  const [force, downstream] = [variant.oneIn(5), variant.oneIn(2)];
  teardowns.waive(run.runId, task);
  return chance.pick([
    async (runtime: Runtime) => {
      if (force) teardowns.waive(run.runId);
      await runtime.cancel(run, TESTER, { idempotencyKey, force });
      // Somebody else has had the same thought.
      await runtime.cancel(run, TESTER, { idempotencyKey: `${idempotencyKey} too` });
    },
    (runtime: Runtime) => runtime.clear(run, { tasks, idempotencyKey }, TESTER),
    (runtime: Runtime) => runtime.mark(run, { tasks, idempotencyKey, downstream, state: 'failed' }, TESTER),
  ]);
}

/** The two ways in which faults may change an outcome. Each must be named in the ending. */
function gaveUp({ ending, retryState }: AttemptRecord): boolean {
  if (ending?.outcome !== 'failed') return false;
  return (
    (ending.cause === 'lost' && /lost/.test(ending.message)) ||
    (retryState.faults === FAULT_ALLOWANCE && /platform has now failed it/.test(ending.message))
  );
}

function summary(state: string, tasks: Record<string, { state: string; output: unknown }>) {
  return {
    state,
    tasks: Object.entries(tasks).map(([id, task]) => [id, task.state, id === 'start_other' ? null : task.output]),
  };
}

async function withoutFaults(dags: Dag[], tasks: string[], behaviours: Map<string, Behaviour>) {
  const subject = new DagTest(dags[0] as Dag, { others: dags.slice(1) });
  for (const task of tasks) subject.stub(task, (launch) => stubOf(behaviours.get(launch.dagId) as Behaviour, launch));
  const expected = new Map<string, unknown>();
  for (const { id } of dags) {
    const { state, tasks } = await (await subject.start({ dag: id })).finish();
    expected.set(id, summary(state, tasks));
  }
  return expected;
}
