import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { CfnJob } from 'aws-cdk-lib/aws-glue';
import type { Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { DefinitionBody, Pass, StateMachine, StateMachineType } from 'aws-cdk-lib/aws-stepfunctions';
import {
  athenaQuery,
  batchJob,
  type Dag,
  emrServerlessJob,
  emrStep,
  glueJob,
  type JobTask,
  stateMachine,
  TaskFunction,
} from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import { newDag } from '../support/dags';

const glue = (dag: Dag, maxRetries?: number) =>
  new CfnJob(Stack.of(dag), 'Etl', { role: 'r', command: {}, maxRetries });
const machine = (dag: Dag, stateMachineType?: StateMachineType) => {
  const definitionBody = DefinitionBody.fromChainable(new Pass(Stack.of(dag), 'Pass'));
  return new StateMachine(Stack.of(dag), 'Flow', { definitionBody, stateMachineType });
};
const functionsOf = (dag: Dag) => Stack.of(dag).node.children.filter((child) => child instanceof TaskFunction);
const grantsOf = (task: Pick<JobTask, 'grantPrincipal'>) =>
  JSON.stringify(
    Stack.of(task.grantPrincipal as Role).resolve(
      Object((task.grantPrincipal as Role).node.findChild('DefaultPolicy')).document,
    ),
  );

test('a stack gets a function only for the kinds of job that it uses, and one for each workgroup', () => {
  const dag = newDag();
  expect(functionsOf(dag)).toEqual([]);
  for (const name of ['a', 'b']) dag.job(`glue_${name}`, glueJob(name));
  const [a, b] = ['a', 'b'].map((name) => dag.job(`query_${name}`, athenaQuery(name, { sql: 'SELECT 1' })));
  expect(functionsOf(dag).map(({ node }) => node.id.slice(0, -9))).toEqual([
    'leeward-glue',
    'leeward-athena',
    'leeward-athena',
  ]);
  new Bucket(Stack.of(dag), 'Lake').grantRead(a as JobTask);
  expect([a, b].map((task) => grantsOf(task as JobTask).includes('Lake'))).toEqual([true, false]);
});

test('a construct is named, and granted, by its deploy-time value', async () => {
  const dag = newDag();
  const results = { bucket: new Bucket(Stack.of(dag), 'Results'), prefix: 'athena' };
  const etl = dag.job('etl', glueJob(glue(dag)));
  const flow = dag.job('flow', stateMachine(machine(dag)), { after: etl });
  const query = dag.job('query', athenaQuery('primary', { sql: 'SELECT 1', results, database: 'shop' }), {
    after: flow,
  });
  const step = dag.job('step', emrStep(etl.output.id, { arguments: [] }), { after: query });
  const { launches } = await new DagTest(dag).stub(etl, { output: { id: 'j-9' } }).run();
  expect(launches.map(({ input }) => input)).toMatchObject([
    { job: '<Data/Etl.Ref>' },
    { machine: '<Data/Flow.Ref>' },
    { outputLocation: 's3://<Data/Results.Ref>/athena/' },
    { cluster: 'j-9' },
  ]);
  expect(grantsOf(etl)).toContain('":job/",{"Ref":"Etl"}');
  expect(grantsOf(flow)).toMatch(/":execution:",\{"Fn::Select":\[6,\{"Fn::Split":\[":",\{"Ref":"Flow/);
  expect(grantsOf(query)).toMatch(/:table\/shop\/\*.*"\/athena\/\*"/);
  expect(grantsOf(step)).toContain(':cluster/*');
});

test.each<[string, (dag: Dag) => unknown]>([
  ['Write ? there', (dag) => dag.job('a', athenaQuery('w', { sql: `SELECT '${dag.run.ds}'` }))],
  ['sql is undefined', (dag) => dag.job('a', athenaQuery('w', {} as never))],
  [
    'parameters is "x". It must be a list',
    (dag) => dag.job('a', athenaQuery('w', { sql: 'SELECT ?', parameters: 'x' as never })),
  ],
  ['the Glue job holds a reference', (dag) => dag.job('a', glueJob(`etl-${dag.run.ds}`))],
  ['the Glue job is "*"', (dag) => dag.job('a', glueJob('*'))],
  ['the Glue job is 3', (dag) => dag.job('a', glueJob(3 as never))],
  ['"retries" is not an option here', (dag) => dag.job('a', glueJob('etl', { retries: 2 } as never))],
  ['Give both', (dag) => dag.job('a', glueJob('etl', { numberOfWorkers: 10 }))],
  ['Give both', (dag) => dag.job('a', glueJob('etl', { workerType: 'G.2X' }))],
  ['Give the task retries instead', (dag) => dag.job('a', glueJob(glue(dag, 1)))],
  ['"cpu" is not an option here', (dag) => dag.job('a', glueJob('etl'), { cpu: 1024 } as never)],
  ['"input" is not an option here', (dag) => dag.job('a', glueJob('etl'), { input: {} } as never)],
  ['queue is undefined', (dag) => dag.job('a', batchJob('render', {} as never))],
  ['an express one', (dag) => dag.job('a', stateMachine(machine(dag, StateMachineType.EXPRESS)))],
  [
    'sparkSubmitParameters holds a reference',
    (dag) =>
      dag.job('a', emrServerlessJob('app', { role: 'r', entryPoint: 'e', sparkSubmitParameters: `${dag.run.ds}` })),
  ],
  ['function is undefined', (dag) => dag.job('a', {} as never)],
  ['give either key or prefix', (dag) => dag.waitForObject('a', { bucket: 'in' })],
  ['key is an s3:// address', (dag) => dag.waitForObject('a', { bucket: 'in', key: 's3://in/a' })],
])('a mistake is refused, with its task: %s', (words, define) => {
  expect(() => define(newDag())).toThrow(
    expect.objectContaining({ message: expect.stringMatching(/^DAG "demo", task "a": /) }),
  );
  expect(() => define(newDag())).toThrow(words);
});

test('synthesis names the export that a file lacks', () => {
  const dag = newDag();
  const entry = join(__dirname, '../aws/apps/functions/twentieth.ts');
  dag.job('a', { function: new TaskFunction(Stack.of(dag), 'NoJob', { orchestrator: dag.orchestrator, entry }) });
  expect(() => Object(dag.node.root).synth()).toThrow(/TaskFunction "Data\/NoJob": .* has no export named start/);
});
