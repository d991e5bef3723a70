import { Duration } from 'aws-cdk-lib';
import {
  type AnyInput,
  type GraphOptions,
  gt,
  type JobHandlers,
  orElse,
  type Ref,
  type RunOptions,
  type Task,
  type TaskFunction,
  type TaskScope,
} from 'leeward';
import type { Launch, Stub } from 'leeward/testing';
import * as z from 'zod';
import { TRIGGER_RULES } from '../../lib/spec/dag';
import { jobCallIn } from '../../lib/spec/deploy/jobs';
import { hashOf } from '../../lib/spec/hash';
import type { Props, workshop } from '../support/dags';

export type Chance = ReturnType<typeof seeded>;

/** A small generator of its own, so that a seed means the same thing for good. */
export function seeded(seed: number | string) {
  let state = Number.parseInt(hashOf(String(seed)).slice(0, 8), 16) || 1;
  const fraction = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(fraction() * limit);
  return {
    fraction,
    below,
    oneIn: (odds: number) => below(odds) === 0,
    pick: <T>(items: readonly T[]) => items[below(items.length)] as T,
  };
}

const Output = z.object({ n: z.number(), list: z.array(z.number()) });
type Source = Ref<z.infer<typeof Output>>;
export type Behaviour = (launch: Pick<Launch, 'instance' | 'command'>) => Stub;

/** What a function or a job does in a test, where its input is a list that stands for a command. */
export function stubOf(behave: Behaviour, launch: Launch): Stub {
  if (!Array.isArray(launch.input)) return behave(launch);
  const { exitCode, ...stub } = behave({ instance: launch.instance, command: launch.input.map(String) });
  if (!exitCode) return stub;
  return jobCallIn(launch.environment) ? { fails: 'As planned' } : { throws: 'As planned' };
}

/**
 * A DAG with every kind of task. What a container does follows from its instance and its command alone,
 * so the DAG has one right outcome, and a value that goes astray changes it.
 */
export function randomDag(
  shop: Pick<ReturnType<typeof workshop>, 'dag'>,
  id: string,
  chance: Chance,
  props: Props = {},
  extra: () => RunOptions = () => ({}),
  mostTasks = 8,
  /** Gives the function that the next task calls, or nothing for a container. */
  functionFor: () => TaskFunction | undefined = () => undefined,
  /** Gives the function of the job that the next task is instead, if it is one. */
  jobFor: () => TaskFunction<JobHandlers<unknown>> | undefined = () => undefined,
) {
  const dag = shop.dag(id, { maxActiveTasksPerRun: chance.pick([1, 3, 64]), ...props });
  const stubFor = new Map<string, Behaviour>();
  const salt = chance.below(1e6);

  const behave: Behaviour = ({ instance, command }) => {
    const own = seeded(`${salt} ${instance} ${command}`);
    if (own.oneIn(9)) return { exitCode: 2 };
    if (own.oneIn(9)) return { skip: true };
    return { output: { n: own.below(10), list: Array.from({ length: own.below(4) }, () => own.below(100)) } };
  };

  // A role given at random seldom puts a teardown after a setup, so these are added whole.
  const resources = seeded(`resources ${salt}`);
  function addResource(scope: TaskScope, earlier: readonly Task[], item: AnyInput): void {
    const setup = { role: 'setup', output: Output, after: earlier.filter(() => resources.oneIn(6)) } as const;
    const many = resources.oneIn(2) && scope.map('up', [1, 2, 3], (each) => ({ ...setup, command: [item, each] }));
    const up = many || scope.task('up', { ...setup, command: [item] });
    const use = scope.task('use', { command: [item], after: up });
    const teardown = { role: 'teardown', after: [up, use], retries: resources.below(2) } as const;
    const down = many
      ? scope.map('down', many.output, (each) => ({ ...teardown, command: [item, each.n] }))
      : scope.task('down', { ...teardown, command: [item] });
    for (const task of [up, use, down]) stubFor.set(task.id, behave);
  }

  function fill(
    scope: TaskScope,
    count: number,
    depth: number,
    outer: readonly Source[],
    item: AnyInput,
  ): Source | undefined {
    const tasks: Task[] = [];
    const sources = [...outer];
    const pending: ((later: readonly Task[]) => void)[] = [];
    for (let n = 0; n < count; n++) {
      const name = `t${n}`;
      const role = chance.oneIn(8) ? 'setup' : chance.oneIn(8) ? 'teardown' : undefined;
      const options: GraphOptions = {
        after: tasks.filter(() => chance.oneIn(3)),
        triggerRule: chance.oneIn(2) ? chance.pick(TRIGGER_RULES) : undefined,
        failsRun: !chance.oneIn(5),
        role,
      };
      const source = sources.length > 0 && chance.oneIn(2) ? chance.pick(sources) : undefined;
      const input = source && (chance.oneIn(2) ? source.n : orElse(source.n, -1));
      const list = source ? source.list : [1, 2, 3].slice(chance.below(4));
      const work = {
        ...options,
        ...extra(),
        retries: chance.pick([0, 0, 1]),
        retryDelay: Duration.seconds(chance.pick([0, 20])),
      };
      const concurrency = chance.pick([undefined, 1, 2]);
      const kind = chance.pick([...(depth < 2 ? 'ttttmgGbcjw' : 'tttmj')]);
      const [called, job] = [functionFor(), jobFor()];
      const { spot: _, ...common } = work;
      let task: Task;
      if (kind === 't') {
        const command = [item, input ?? 0];
        const made = job
          ? scope.job(name, { function: job, input: command, output: Output }, common)
          : called
            ? scope.invoke(name, { ...common, function: called, input: command, output: Output })
            : scope.task(name, { ...work, command, output: Output });
        sources.push(made.output);
        task = made;
      } else if (kind === 'm' && job)
        task = scope.mapJob(name, list, (each) => ({ function: job, input: [item, each] }), { ...common, concurrency });
      else if (kind === 'm' && called)
        task = scope.mapInvoke(name, list, (each) => ({
          ...common,
          function: called,
          input: [item, each],
          concurrency,
        }));
      else if (kind === 'm') task = scope.map(name, list, (each) => ({ ...work, command: [item, each], concurrency }));
      else if (kind === 'g')
        task = scope.group(name, (group) => fill(group, 1 + chance.below(3), depth + 1, sources, item), options);
      else if (kind === 'G')
        task = scope.mapGroup(name, list, (group, each) => fill(group, 1 + chance.below(3), depth + 1, sources, each), {
          ...options,
          concurrency,
        });
      else if (kind === 'c')
        task = scope.gate(name, {
          ...options,
          when: input ? gt(input, 3) : chance.oneIn(2),
          skips: chance.pick(['children', 'descendants']),
        });
      else if (kind === 'w') task = scope.wait(name, { ...options, for: Duration.seconds(chance.below(100)) });
      else if (kind === 'j') task = scope.join(name, options);
      else {
        const sides = { next: [] as Task[], otherwise: [] as Task[] };
        task = scope.branch(name, {
          ...options,
          cases: [{ when: input ? gt(input, 4) : chance.oneIn(2), next: sides.next }],
          otherwise: sides.otherwise,
        });
        pending.push((all) => {
          for (const later of all.slice(n + 1))
            if (chance.oneIn(2)) sides[chance.oneIn(2) ? 'next' : 'otherwise'].push(later);
        });
      }
      if (kind === 't' || kind === 'm') stubFor.set(task.id, behave);
      tasks.push(task);
    }
    for (const connect of pending) connect(tasks);
    if (resources.oneIn(depth === 0 ? 4 : 8)) addResource(scope, tasks, item);
    return sources.length > outer.length ? sources.at(-1) : undefined;
  }

  fill(dag, 1 + chance.below(mostTasks), 0, [], 0);
  return { dag, stubFor, behave };
}
