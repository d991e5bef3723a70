import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import type { Client } from '../../lib/client';
import { type Command, project, start } from '../cli/project';
import { scratch } from '../local/support';
import { pageServer } from './rehearsal/api-gateway';
import { observing } from './rehearsal/observing';
import { Rehearsal } from './rehearsal/rehearsal';
import { listen } from './support/listen';
import { build, ROOT } from './support/tools';

const SLOW = { timeout: 300_000 };

let aws: Rehearsal;
let api: Client;
const pages = pageServer(async () => (await aws.signIn('default', [])).fetch);
const { clientOf, nextMinute, takeComplaints } = observing(
  () => aws,
  () => api,
);

beforeAll(async () => {
  [aws] = await Promise.all([Rehearsal.open(), build('cli')]);
  aws.consoleUrl = `http://127.0.0.1:${await listen(pages)}/`;
  await aws.deploy(join(__dirname, 'apps/bare.ts'));
  api = await clientOf('default');
}, 900_000);

afterEach(() => {
  expect(aws.troubles).toEqual([]);
  expect(takeComplaints()).toEqual([]);
});

afterAll(async () => {
  pages.close().closeAllConnections();
  await aws?.close();
});

const apiEndpoint = () => ({ AWS_ENDPOINT_URL_EXECUTE_API: aws.consoleUrl });

/** Starts the built command in a project that has the CDK, or else these files. */
function smoke(args: string[] = [], env: NodeJS.ProcessEnv = {}, files?: Record<string, string>) {
  const { folder, lines, write } = project({ 'cdk.json': JSON.stringify({ app: 'false', notices: false }) });
  if (files) write(files);
  else symlinkSync(join(ROOT, 'node_modules/aws-cdk'), join(folder, 'node_modules/aws-cdk'));
  const TMPDIR = join(scratch(), 'with space');
  mkdirSync(TMPDIR);
  const command = start(folder, ['smoke', ...args], { ...aws.environment, ...apiEndpoint(), TMPDIR, ...env });
  const leftovers = () => [...readdirSync(folder), ...readdirSync(TMPDIR).filter((name) => /leeward/.test(name))];
  return { ...command, lines, leftovers };
}

/** Lets a minute pass every few seconds, until the command ends. */
async function ending({ child, done }: Command) {
  await vi.waitUntil(() => nextMinute().then(() => child.exitCode !== null), { timeout: 280_000, interval: 3_000 });
  const { status, stdout, stderr } = await done;
  const checks = (verdict: string) => stdout.match(new RegExp(`(?<=^${verdict} +)\\S.*`, 'gm')) ?? [];
  return { status, stdout, stderr, passed: checks('ok'), failed: checks('failed') };
}

async function expectNothingLeft(command: ReturnType<typeof smoke>): Promise<void> {
  const stacks = await aws.moto.query('cloudformation', { Action: 'DescribeStacks' });
  expect(stacks.match(/(?<=<StackName>)[^<]+/g)?.sort()).toEqual(['Bare', 'CDKToolkit']);
  expect((await api.dags()).items).toEqual([]);
  expect(command.leftovers()).toEqual(['cdk.json', 'node_modules']);
  await expect
    .poll(() => [...aws.ecs.tasks.values()].filter(({ lastStatus }) => lastStatus !== 'STOPPED'), { timeout: 20_000 })
    .toEqual([]);
}

test('the doctor finds the bootstrap, the routes and the version of a new installation sound', SLOW, async () => {
  const { stdout } = await start(scratch(), ['doctor'], { ...aws.environment, ...apiEndpoint() }).done;
  for (const check of ['Bootstrap', 'Subnets', 'Containers', 'Version'])
    expect(stdout).toMatch(new RegExp(`^ok +${check}: `, 'm'));
});

test('on a sound installation every check holds, and nothing is left', SLOW, async () => {
  const command = smoke();
  const { status, stdout, stderr, passed, failed } = await ending(command);
  expect([status, failed], stdout + stderr).toEqual([0, []]);
  expect(passed).toHaveLength(14);
  expect(stdout).toMatch(/A warm container.*\n +From one step to the next took \d+ ms/);
  await expectNothingLeft(command);
  expect(await aws.policies.denied(await aws.needs())).toEqual([]);
});

test(
  'when tasks cannot reach CloudWatch it exits 1, names the checks and the cause, and leaves nothing',
  SLOW,
  async () => {
    aws.logs.isReachable = false;
    const command = smoke();
    const { status, stdout, stderr, passed, failed } = await ending(command);
    aws.logs.isReachable = true;
    expect(status, stderr).toBe(1);
    expect(failed).toEqual(
      ['Fargate runs', 'An output', 'A 50 KB value', 'A timeout', 'A warm container'].map((words) =>
        expect.stringContaining(words),
      ),
    );
    expect(passed).toHaveLength(9);
    expect(stdout).toMatch(/Fargate runs a task.*\n.*failed to validate logger args/);
    await expectNothingLeft(command);
  },
);

test('after Ctrl-C it says that it was interrupted, and leaves nothing', SLOW, async () => {
  const before = aws.ecs.tasks.size;
  const command = smoke();
  await vi.waitUntil(() => aws.ecs.tasks.size > before, { timeout: 120_000 });
  command.child.kill('SIGINT');
  const { status, failed } = await ending(command);
  expect([status, failed]).toEqual([1, ['The probes run to their end']]);
  await expectNothingLeft(command);
});

/** A CDK that notes how it was called, and fails. */
const FAILING_CDK = {
  'node_modules/aws-cdk/bin/cdk': `require('fs').appendFileSync('calls', [process.env.AWS_REGION, ...process.argv.slice(2)].join(' ') + '\\n');
    process.exit(1);`,
};

test.each([
  ['an installation that does not exist', ['--installation', 'absent'], {}, 'There is no installation "absent"'],
  ['one named by the environment', [], { LEEWARD_INSTALLATION: 'absent' }, 'There is no installation "absent"'],
  ['the wrong Region', ['--region', 'eu-west-1'], {}, 'There is no installation "default" in eu-west-1'],
])('%s is refused before anything is deployed', async (_case, args, env, words) => {
  const command = smoke(args, env, FAILING_CDK);
  expect(await command.done).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(words) });
  expect(command.lines('calls')).toEqual([]);
});

test('a project with no CDK is told to install it', async () => {
  expect(await smoke([], {}, {}).done).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('npm i -D aws-cdk'),
  });
});

test('the CDK is given the profile and the Region, and a stack that it cannot delete is named', async () => {
  const config = '[profile ops]\nregion = eu-west-1\naws_access_key_id = testing\naws_secret_access_key = testing\n';
  const env = { AWS_CONFIG_FILE: join(scratch({ config }), 'config'), AWS_REGION: 'eu-west-1' };
  const command = smoke(['--profile', 'ops', '--region', 'us-east-1'], env, FAILING_CDK);
  const { status, stdout } = await command.done;
  expect(command.lines('calls')).toEqual(
    ['deploy', 'destroy'].map((verb) => expect.stringMatching(`^us-east-1 ${verb} .* --profile ops$`)),
  );
  expect([status, stdout]).toEqual([1, expect.stringMatching(/failed +The stack is deleted\n.*Leeward-smoke-default/)]);
});
