import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { node24, ROOT } from '../aws/support/tools';
import { build, filesHolding, PATIENTLY } from '../local/support';
import { appSource, gated, project } from './project';

beforeAll(() => build('cli', 'library'));

const HELLO = "dag('hello').task('greet', { command: ['echo', 'hi'] });";

test('--json prints only the result, and values reach tasks as they were given', async () => {
  const { leeward } = project({
    'params.json': '\ufeff{\r\n  "code": "replaced", "count": 2\r\n}\r\n',
    'app.ts': appSource(`
      console.log('chatter');
      const d = dag('echo', { timezone: 'Asia/Tokyo', startPaused: true, params: z.object({ code: z.string(), count: z.number() }) });
      const script = 'console.log(process.env.LEEWARD_OUTPUT, JSON.stringify([...process.argv.slice(2), fs.readFileSync(process.argv[1], "utf8")]))';
      d.task('say', {
        command: ['node', '-e', script, file(d.params.code), d.params.code, d.params.count, d.run.ds],
        output: z.array(z.string()),
      });`),
  });
  const code = '007 $(id) "=\'';
  const args = ['--params', 'params.json', '--param', `code=${code}`, '--date', '2025-03-01', '--json'];
  const { status, stdout, stderr } = await leeward('run', 'echo', ...args);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toEqual({
    dagId: 'echo',
    runId: expect.stringContaining('2025-02-28T15:00:00'),
    state: 'success',
    tasks: { say: { state: 'success', tries: 1, output: [code, '2', '2025-03-01', code], error: null } },
  });
  expect(stderr).toContain('chatter');
});

test('a failed run exits 1 after its retries, and shows the log as text without its secret', async () => {
  const { leeward, folder } = project({
    'app.ts': appSource(
      `const d = dag('fails');
       const first = d.task('first', {
         command: ['sh', '-c', 'printf "\\\\033[2Jkey %s\\\\n" "$KEY"; exit 3'], retries: 1, retryDelay: Duration.seconds(1),
       });
       d.task('second', { command: ['true'], after: [first] });`,
      `secrets: { KEY: require('aws-cdk-lib/aws-secretsmanager').Secret.fromSecretNameV2(stack, 'Key', 'key') },
       local: { runner: 'process', secrets: { KEY: 'made-up-secret' } }`,
    ),
  });
  const { status, stdout, stderr } = await leeward('run', 'fails');
  expect(status, stderr).toBe(1);
  expect(stderr).toMatch(/failed +first +try 2\n +upstream_failed +second/);
  expect(stderr).toMatch(/first failed: .*3/);
  expect(stderr).toContain('| \\x1b[2Jkey ***');
  expect(stdout).toContain('fails failed.');
  expect(filesHolding(join(folder, '.leeward'), 'made-up-secret')).toEqual([]);
});

test('a value that only a deployment knows fails the task with the fix', async () => {
  const { leeward } = project({
    'app.ts': appSource(HELLO, "environment: { ACCOUNT: stack.account }, local: { runner: 'process' }"),
  });
  const { status, stdout } = await leeward('run', 'hello', '--json');
  expect(status).toBe(1);
  expect(JSON.parse(stdout).tasks.greet.error).toContain("local: { environment: { ACCOUNT: '...' } }");
});

describe('a bad call or definition exits 2', () => {
  test.each([
    [['run'], /missing required argument 'dag'/],
    [['rnu', 'hello'], /Did you mean run/],
    [['run', 'hello', '--runner', 'vm'], /process, docker/],
    [['run', 'hello', '--parallelism', '0'], /whole number from 1/],
    [['run', 'helo'], /no DAG "helo". Did you mean "hello"\?/],
    [['run', 'hello', '--param', 'a=1'], /no parameter "a"/],
    [['run', 'hello', '--params', 'absent.json'], /--params absent.json: .*no such file/],
    [['run', 'hello', '--date', '01/02/2025'], /01\/02\/2025/],
    [['run', 'hello', '--stack', 'Nope'], /--stack Nope matches no stack.*Data/],
    [['run', 'hello', '--app', 'absent.ts'], /no file at .*absent.ts/],
    [['run', 'hello', '--app', 'empty.js'], /empty.js synthesised nothing/],
    [['run', 'hello', '--app', 'syntax.ts'], /syntax.ts:1:6/],
    [['run', 'hello', '--app', 'cron.ts'], /failed to load.\n\nDefinitionError: DAG "hello": The cron.*\n$/],
    [['run', 'hello', '--app', 'twice.ts'], /failed to load.\n\n.*already a Construct.*twice.ts:\d+/s],
  ])('%j', async (args, message) => {
    const { leeward } = project({
      'app.ts': appSource(HELLO),
      'empty.js': '',
      'twice.ts': appSource("new Stack(app, 'Data');"),
      'syntax.ts': 'const = 1',
      'cron.ts': appSource("dag('hello', { schedule: '61 * * * *' }).task('a', { command: ['true'] });"),
    });
    const { status, stdout, stderr } = await leeward(...args, '--json');
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/node:internal|.{500}/);
    expect([status, stdout]).toEqual([2, '']);
  });
});

test.each(['other.mts', 'other.mjs', 'other.cts'])('--app %s gets the context of the project', async (name) => {
  const { leeward, lines, folder } = project({
    'cdk.json': JSON.stringify({ context: { first: 'cdk.json' } }),
    'cdk.context.json': JSON.stringify({ first: 'cache', second: 'cache', large: 'x'.repeat(200_000) }),
    [name]: appSource(`
      const values = ['first', 'second'].map((key) => app.node.getContext(key));
      dag('context').task('save', { command: ['sh', '-c', 'echo "$@" > seen', 'sh', ...values] });`),
  });
  const { status, stderr } = await leeward('run', 'context', '--app', name);
  expect(status, stderr).toBe(0);
  expect(lines('seen')).toEqual(['cdk.json cache']);
  expect(existsSync(join(folder, 'cdk.out'))).toBe(false);
});

test.each(['commonjs', 'module'])(
  'an app of type %s imports TypeScript by its paths, at once or later',
  async (type) => {
    const { leeward, lines } = project({
      'package.json': JSON.stringify({ type }),
      'tsconfig.json': JSON.stringify({ compilerOptions: { paths: { '@words/*': ['./words/*'] } } }),
      'words/early.ts': "export const early: string = 'early';",
      'words/late.mts': "export const late: string = await Promise.resolve('late');",
      'app.ts': appSource(`
      import { early } from '@words/early';
      void import('./words/late.mjs').then(({ late }) =>
        dag('words').task('save', { command: ['sh', '-c', 'echo "$@" > seen', 'sh', early, late] }));`),
    });
    const { status, stderr } = await leeward('run', 'words');
    expect(status, stderr).toBe(0);
    expect(stderr).not.toContain('Warning');
    expect(lines('seen')).toEqual(['early late']);
  },
);

test("an app's worker thread imports TypeScript, on a Node that lets it", async () => {
  const { folder } = project({
    'package.json': JSON.stringify({ type: 'module' }),
    'worker.ts': "enum Word { Said = 'from a worker' }\nconsole.log(Word.Said);",
    'app.ts': "import { Worker } from 'node:worker_threads';\nnew Worker('./worker.ts');",
  });
  const args = ['--require', join(ROOT, 'dist/typescript-loader.js'), 'app.ts'];
  expect(execFileSync(await node24(), args, { cwd: folder, encoding: 'utf8' })).toBe('from a worker\n');
});

test('one DAG id in two stacks is refused until --stack chooses', async () => {
  const { leeward, lines } = project({
    'app.ts': appSource(`
      for (const [id, region] of [['Test', 'eu-west-1'], ['Live', 'us-east-1']]) {
        const scope = new Stack(app, id, { env: { region } });
        const orchestrator = Orchestrator.fromName(scope, 'Leeward', 'default');
        const local = { runner: 'process', workingDirectory: '.' };
        const container = new Container(scope, 'Tools', { orchestrator, image: ContainerImage.fromRegistry('alpine'), local });
        new Dag(scope, 'twin', { orchestrator }).task('save', { container, command: ['sh', '-c', 'echo $0 > seen', id] });
      }`),
  });
  expect(await leeward('run', 'twin')).toMatchObject({ status: 2, stderr: expect.stringContaining('--stack') });
  expect(await leeward('run', 'twin', '--stack', 'Test')).toMatchObject({ status: 0 });
  expect(lines('seen')).toEqual(['Test']);
});

describe('when it is stopped', () => {
  const SLOW = appSource(`
    const d = dag('slow');
    d.task('next', { command: ['touch', 'next'], after: [d.task('wait', { command: ${gated('wait')} })] });`);

  test('Ctrl-C cancels the run and stops its task', async () => {
    const { start, started, folder } = project({ 'app.ts': SLOW });
    const { child, done } = start('run', 'slow', '--json');
    const pid = await started('wait');
    child.kill('SIGINT');
    const { status, stdout } = await done;
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      state: 'failed',
      tasks: { wait: { error: expect.stringMatching(/cancel/i) } },
    });
    expect([identify(pid), existsSync(join(folder, 'next'))]).toEqual([undefined, false]);
  });

  test('kill -9 leaves no task behind, and the next run does not take up the old one', async () => {
    const { start, started, leeward, write, lines } = project({ 'app.ts': SLOW });
    const { child } = start('run', 'slow');
    const pid = await started('wait');
    child.kill('SIGKILL');
    await expect.poll(() => identify(pid), PATIENTLY).toBeUndefined();
    write({ 'wait.go': '' });
    expect(await leeward('run', 'slow')).toMatchObject({ status: 0 });
    expect(lines('wait.started')).toHaveLength(2);
  });
});
