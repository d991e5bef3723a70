import { Duration, Stage } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, type Dag, eq, file, formatDate, Orchestrator, sh } from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { type Props, workshop } from '../support/dags';

type Shop = ReturnType<typeof workshop>;
const text = (dag: Dag) => dag.task('source', { output: z.string() }).output;

test.each<[string, Props, RegExp]>([
  ['a bad cron', { schedule: '0 24 * * *' }, /24/],
  ['a cron that never fires', { schedule: '0 0 30 2 *' }, /never/],
  ['an unknown time zone', { timezone: 'Europe/Berln' }, /Europe\/Berln/],
  ['catch-up with no start', { schedule: '@daily', catchup: true }, /catchup needs a startDate/],
  ['catchupFrom with no catch-up', { schedule: '@daily', catchupFrom: 'firstRun' }, /catchupFrom is set, but catchup/],
  [
    'startsOn with no assets',
    { schedule: '@daily', startsOn: 'either' },
    /startsOn is for a DAG that has a schedule and/,
  ],
  ['a start with no schedule', { startDate: '2030-01-01' }, /startDate is set, but schedule is not/],
  ['an ambiguous date', { schedule: '@daily', startDate: '01/02/2030' }, /startDate: /],
  [
    'a scheduled parameter with no default',
    { schedule: '@daily', params: z.object({ day: z.string() }) },
    /day.*Give it a default/s,
  ],
  ['a refinement that would be dropped', { params: z.object({ n: z.number().refine((n) => n > 1) }) }, /refine/],
  ['a misspelt option', { shedule: '@daily' } as Props, /"shedule" is not an option here. Choose from: .*schedule/],
  ['a number for a duration', { timeout: 60 as never }, /timeout is 60. It must be a Duration/],
])('%s is refused, naming the DAG', (_what, props, reason) => {
  const { stack, dag } = workshop();
  const synthesise = () => {
    dag('demo', props).task('a');
    Stage.of(stack)?.synth({ force: true });
  };
  expect(synthesise).toThrow(new RegExp(`DAG "demo": .*${reason.source}`, 's'));
});

test.each<[string, (dag: Dag, shop: Shop) => unknown, RegExp]>([
  ['a time of day that no day has', (dag) => dag.wait('a', { timeOfDay: '24:00' }), /timeOfDay is "24:00"/],
  [
    'onTimeout with no timeout',
    (dag) => dag.wait('a', { timeOfDay: '09:00', onTimeout: 'skip' }),
    /but timeout is not/,
  ],
  ['onFailure with no wait', (dag) => dag.trigger('a', { dag: 'b', onFailure: 'succeed' }), /but it does not wait/],
  [
    'a cycle',
    (dag) => {
      const a = dag.task('a');
      a.runAfter(dag.task('c', { after: dag.task('b', { after: a }) }));
    },
    /cycle, a -> b -> c -> a. Remove one/,
  ],
  [
    'a cycle through a branch',
    (dag) => {
      const a = dag.task('a', { output: z.string() });
      dag.branch('b', { cases: [{ when: eq(a.output, ''), next: a }] });
    },
    /cycle, a -> b -> a/,
  ],
  ['a duplicate id', (dag) => [dag.task('a'), dag.task('a')], /another task has the same id/],
  [
    'an impossible size',
    (dag) => dag.task('a', { cpu: 256, memoryMiB: 4096 }),
    /no size with cpu 256 and memoryMiB 4096.*512, 1024, 2048/,
  ],
  ['an impossible disk', (dag) => dag.task('a', { diskGiB: 500 }), /20 to 200/],
  ['a misspelt option', (dag) => dag.task('a', { retires: 2 } as object), /"retires" is not an option/],
  ['an option that its kind lacks', (dag) => dag.join('a', { retries: 2 } as object), /"retries" is not an option/],
  ['an unknown rule', (dag) => dag.task('a', { triggerRule: 'any' as never }), /triggerRule is "any".*one_success/],
  ['a command as one string', (dag) => dag.task('a', { command: 'echo hi' as never }), /a list of arguments/],
  [
    'an undefined variable',
    (dag) => dag.task('a', { environment: { KEY: undefined as never } }),
    /environment.KEY is undefined/,
  ],
  ['a reserved variable', (dag) => dag.task('a', { environment: { LEEWARD_OUTPUT: 'x' } }), /reserved/],
  ['an id in after', (dag) => dag.task('a', { after: ['b' as never] }), /an entry of after is "b"/],
  [
    'an undeclared parameter',
    (dag) => dag.task('a', { command: [(dag.params as { day?: string }).day as string] }),
    /no parameter "day"/,
  ],
  ['an undeclared output', (dag) => dag.task('a', { command: [dag.task('b').output] }), /"b" declares no output/],
  [
    'a sliced reference',
    (dag) => dag.task('a', { command: [`${dag.run.ds}`.slice(5, 7)] }),
    /turned into text and then changed/,
  ],
  [
    'a reference with a dash replaced',
    (dag) => dag.task('a', { command: [`${dag.run.ds}`.replaceAll('-', '')] }),
    /then changed/,
  ],
  ['a reference in upper case', (dag) => dag.task('a', { command: [`${text(dag)}`.toUpperCase()] }), /then changed/],
  [
    'a reference in a URL encoding',
    (dag) => dag.task('a', { command: [encodeURIComponent(`${text(dag)}`)] }),
    /then changed/,
  ],
  [
    'a reference in base64',
    (dag) => dag.task('a', { command: [Buffer.from(`u:${text(dag)}`).toString('base64')] }),
    /then changed/,
  ],
  [
    'a reference inside stringified text',
    (dag) => dag.task('a', { command: [JSON.stringify({ v: `${text(dag)}` })] }),
    /JSON.stringify/,
  ],
  [
    "another DAG's reference",
    (dag, shop) => dag.task('a', { command: [`${shop.dag('other').run.ds}`] }),
    /belongs to DAG "other"/,
  ],
  [
    'a reference in a -c script',
    (dag) => dag.task('a', { command: ['bash', '-lc', `echo ${text(dag)}`] }),
    /source.output is spliced into a shell's -c script/,
  ],
  [
    'a reference in the script of an entry point',
    (dag, { stack, orchestrator }) => {
      const container = new Container(stack, 'Sh', {
        orchestrator,
        image: ContainerImage.fromRegistry('x'),
        entryPoint: ['sh', '-c'],
      });
      dag.task('a', { container, command: [text(dag)] });
    },
    /spliced into a shell's -c script/,
  ],
  [
    'a value in a heredoc',
    (dag) =>
      dag.task('a', {
        command: sh`cat <<EOF
${text(dag)}
EOF`,
      }),
    /heredoc|here-doc/,
  ],
  ['file() in a condition', (dag) => dag.gate('a', { when: eq(file('x'), 'y') }), /file\(\) works only/],
  [
    'an edge into a group',
    (dag) => dag.group('g', (g) => void dag.task('a', { after: g.task('inner') })),
    /inside group "g". Name the group instead/,
  ],
  [
    'an output from inside a group',
    (dag) => dag.group('g', (g) => void dag.task('a', { command: [g.task('inner', { output: z.string() }).output] })),
    /Return it from the group's body/,
  ],
  [
    'an item outside its map',
    (dag) => dag.mapGroup('g', [1], (_, item) => void dag.task('a', { command: [item] })),
    /g.item is used outside its map/,
  ],
  [
    'a list that is too long',
    (dag) => dag.map('a', Array(10_001).fill(0), () => ({})),
    /10001 items, and the limit is 10000/,
  ],
  [
    'a default answer with no timeout',
    (dag) => dag.approval('a', { onTimeout: 'skip' }),
    /onTimeout is set, but timeout is not/,
  ],
  [
    'a wait for two things',
    (dag) => dag.wait('a', { for: Duration.hours(1), until: '2030-01-01' }),
    /"until" is not an option/,
  ],
])('%s is refused, naming the DAG and the task', (_what, define, reason) => {
  const shop = workshop();
  const dag = shop.dag('demo');
  const compile = () => {
    define(dag, shop);
    new DagTest(dag);
  };
  expect(compile).toThrow(new RegExp(`^DAG "demo", task "a": .*(${reason.source})`, 's'));
});

test.each<[string, (dag: Dag, shop: Shop) => unknown, RegExp]>([
  ['JSON.stringify', (dag) => JSON.stringify({ day: dag.run.ds }), /run.ds.*JSON.stringify.*Use json\(\)/],
  ['a method', (dag) => (dag.run.ds as unknown as string).slice(1), /run.ds.slice cannot be called/],
  ['an operator', (dag) => (text(dag) as unknown as number) > 1, /cannot be used with an operator/],
  ['a loop', (dag) => [...(text(dag) as unknown as string[])], /Use map\(\)/],
  ['a spread', (dag) => ({ ...dag.run.ds }), /cannot be spread/],
  ['an unknown date code', (dag) => formatDate(dag.run.ds, '%Q'), /formatDate\(\): .*%Q/],
  ['an id with a space', (dag) => dag.task('my task'), /The id of a task in DAG "demo" is "my task"/],
  [
    'a full path taken twice',
    (dag) => [dag.task('g.a'), dag.group('g', (g) => void g.task('a'))],
    /task "g.a": another task has the same id/,
  ],
  ['a DAG id taken twice', (_, shop) => shop.dag('demo'), /DAG "demo" is defined twice/],
  ['a DAG with no tasks', (dag) => new DagTest(dag), /has no tasks/],
  [
    "a reference in a container's settings",
    (dag, { stack, orchestrator }) =>
      new Container(stack, 'C', {
        orchestrator,
        image: ContainerImage.fromRegistry('x'),
        environment: { DAY: `${dag.run.ds}` },
      }),
    /Container "Data\/C" holds a reference/,
  ],
  [
    "another installation's container",
    (dag, { stack }) => {
      const orchestrator = Orchestrator.fromName(stack, 'Other', 'other');
      dag.task('a', {
        container: new Container(stack, 'C', { orchestrator, image: ContainerImage.fromRegistry('x') }),
      });
      Stage.of(stack)?.synth();
    },
    /Give both the same orchestrator/,
  ],
])('%s is refused with advice', (_what, define, reason) => {
  const shop = workshop();
  expect(() => define(shop.dag('demo'), shop)).toThrow(reason);
});
