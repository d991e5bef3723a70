import { App, Duration, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import {
  Container,
  type ContainerProps,
  type ContainerTaskProps,
  Dag,
  file,
  Orchestrator,
  python,
  sh,
  TaskRole,
} from 'leeward';
import { beforeAll, expect, test } from 'vitest';
import { installerScript } from '../../cdk/container/agent';
import { propertiesOf, statementsOf } from '../aws/support/templates';
import { build } from '../support/build';

type Props = Partial<ContainerProps>;
type Task = ContainerTaskProps<unknown>;

beforeAll(() => build('agent'));

function app(
  props: Props | ((stack: Stack) => Props),
  tasks: Task[] | ((role: TaskRole) => Task[]) = [{ command: ['a'] }],
) {
  const stack = new Stack(new App(), 'Data');
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'team');
  const container = new Container(stack, 'Tools', {
    orchestrator,
    image: ContainerImage.fromRegistry('tools'),
    ...(typeof props === 'function' ? props(stack) : props),
  });
  const dag = new Dag(stack, 'orders', { orchestrator, defaults: { container } });
  const given = Array.isArray(tasks) ? tasks : tasks(new TaskRole(stack, 'Own', { orchestrator }));
  for (const [index, task] of given.entries()) dag.task(`task${index}`, task);
  return {
    template: () => Template.fromStack(stack),
    tasksPerRun: () => dag._compile((value) => value).spec.maxActiveTasksPerRun,
    warmth: () => dag._compile((value) => value).spec.tasks.map((task) => 'warm' in task && task.warm),
  };
}

const kindsIn = (template: Template) =>
  propertiesOf<{ Family: string }>(template, 'AWS::ECS::TaskDefinition').map(({ Family }) => Family.split('_').at(-1));

test("a task is warm if it or its container says so, with its container's options", () => {
  const tasks = [undefined, false, true].map((warm) => ({ command: ['a'], warm }));
  const warm = { maxContainers: 3, idleTimeout: Duration.seconds(5), stepsPerContainer: 1 };
  const own = { maxContainers: 3, idleMs: 5_000, stepsPerContainer: 1 };
  expect(app({ warm }, tasks).warmth()).toEqual([own, undefined, own]);
  expect(app({}, tasks).warmth()).toEqual([undefined, undefined, { maxContainers: 8, idleMs: 60_000 }]);
});

test('warm and Python steps of every kind share one task definition, and no other task has anything of the agent', () => {
  const steps = [{ command: ['a'] }, { command: sh`cat ${file('text')}` }, { command: python('sales:score') }];
  expect(kindsIn(app({ warm: true }, steps).template())).toEqual(['Agent']);
  expect(kindsIn(app({}, steps).template()).sort()).toEqual(['Agent', 'Command', 'ShellFiles']);
  const cold = app({ warm: true }, [{ command: ['a'], warm: false }]).template();
  expect(cold.toJSON()).toEqual(app({}).template().toJSON());
  expect(JSON.stringify(cold)).not.toMatch(/agent/i);
});

test("the agent is installed as root, from the image that is given, and the user's container cannot change it", () => {
  const template = app({
    warm: true,
    architecture: 'arm64',
    agentImage: ContainerImage.fromRegistry('copy'),
  }).template();
  template.hasResourceProperties('AWS::ECS::TaskDefinition', {
    RuntimePlatform: { CpuArchitecture: 'ARM64' },
    ContainerDefinitions: [
      Match.objectLike({
        Image: 'tools',
        User: Match.absent(),
        PortMappings: Match.absent(),
        StopTimeout: 120,
        DependsOn: [{ ContainerName: 'installer', Condition: 'SUCCESS' }],
        MountPoints: Match.arrayWith([{ SourceVolume: 'agent', ContainerPath: '/leeward-agent', ReadOnly: true }]),
      }),
      Match.objectLike({ Image: 'copy', User: '0', Essential: false, Secrets: Match.absent() }),
    ],
  });
});

test.each([
  [5, 5_000],
  [120, 110_000],
])(
  "the agent is told the container's entry point, its secrets' names and a stopTimeout of %d s",
  (seconds, graceMs) => {
    const template = app((stack) => ({
      warm: true,
      entryPoint: ['dbt', '--quiet'],
      stopTimeout: Duration.seconds(seconds),
      secrets: { DB: Secret.fromSecretNameV2(stack, 'Db', 'team/db') },
    })).template();
    expect(JSON.stringify(template).replaceAll('\\"', '"')).toContain(
      `"entryPoint":["dbt","--quiet"],"secrets":["DB"],"stopGraceMs":${graceMs}}`,
    );
  },
);

test("a task's own role gets the agent's grants only if the task runs under the agent", () => {
  const grantsOf = (warm: boolean) =>
    statementsOf(
      app({ warm: true }, (taskRole) => [{ command: ['a'] }, { command: ['b'], taskRole, warm }]).template(),
      'Own',
    );
  expect(grantsOf(false)).toEqual([]);
  expect(grantsOf(true)).toEqual(statementsOf(app({ warm: true }).template(), 'TaskRole'));
  // A run that began before an upgrade still fetches its own version of the agent.
  expect(JSON.stringify(grantsOf(true))).toContain('/*.leeward-agent');
});

test('only the agent of a warm container may write to the table', () => {
  const writes = (warm: boolean) =>
    JSON.stringify(app({ warm }, [{ command: python('sales:score') }]).template()).includes('dynamodb:PutItem');
  expect([writes(true), writes(false)]).toEqual([true, false]);
});

test.each<[object, Task[] | undefined, RegExp]>([
  [{ warm: 'yes' }, undefined, /Container "Data\/Tools".*warm is .*true, false, or options/],
  [{ warm: { maxContainer: 2 } }, undefined, /maxContainer.*maxContainers/],
  [{ warm: { maxContainers: 201 } }, undefined, /warm\.maxContainers.* 200/],
  [{ warm: { stepsPerContainer: 0 } }, undefined, /warm\.stepsPerContainer/],
  [{ warm: { idleTimeout: 60 } }, undefined, /warm\.idleTimeout.*Duration/],
  [{ warm: { idleTimeout: Duration.hours(2) } }, undefined, /warm\.idleTimeout is over an hour/],
  [{ agentImage: 'node' }, undefined, /agentImage is not a ContainerImage/],
  [{ warm: true }, [{}], /task0.*no command.*warm: false/],
  [{}, [{ command: ['a'], warm: { maxContainers: 2 } as never }], /task0.*warm is .*true or false/],
])('%j is refused', (props, tasks, words) => {
  expect(() => app(props, tasks).warmth()).toThrow(words);
});

test('the installer is plain text, which no service on its way to the container can alter', () => {
  expect(installerScript().match(/[^\n -~]/g)).toBeNull();
});

test("a run's default limit on tasks leaves room for all of its warm containers", () => {
  expect([50, 150].map((maxContainers) => app({ warm: { maxContainers } }).tasksPerRun())).toEqual([64, 150]);
});
