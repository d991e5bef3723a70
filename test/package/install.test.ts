import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { build, ROOT, writeFiles } from '../local/support';

const { devDependencies: versions } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const pinned = (...names: string[]) => names.map((name) => `${name}@${versions[name]}`);
const PEERS = pinned('aws-cdk-lib', 'constructs', 'zod');
const CDK = join(ROOT, 'node_modules/.bin/cdk');
const GENERATED = ['.cache', '.git', '.leeward', '.venv', 'cdk.out', 'coverage', 'dist', 'node_modules'];

const work = mkdtempSync(join(tmpdir(), 'leeward-package-'));
const commonJs = join(work, 'shop');
const esm = join(work, 'esm');

/** As from a user's shell, which has none of what `npm test` adds for this repository. */
async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config)|npm_config_local_prefix|LEEWARD_|VITEST|NODE_ENV)/.test(name),
  );
  const { stdout } = await promisify(execFile)(command, args, { cwd, env: Object.fromEntries(inherited) }).catch(
    (error) => {
      throw new Error(`${command} ${args.join(' ')} failed in ${cwd}:\n${error.stdout}${error.stderr}`);
    },
  );
  return stdout;
}

const install = (project: string, ...packages: string[]) =>
  run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages);

const STACK = `
  import { Stack } from 'aws-cdk-lib';
  import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
  import type { Construct } from 'constructs';
  import { Container, Dag, Orchestrator, sh, TaskFunction } from 'leeward';
  import * as z from 'zod';

  export class ShopStack extends Stack {
    readonly dag: Dag;

    constructor(scope: Construct, id: string, props = {}) {
      super(scope, id, props);
      const orchestrator = new Orchestrator(this, 'Leeward');
      const image = ContainerImage.fromRegistry('alpine');
      const container = new Container(this, 'Tools', { orchestrator, image, local: { runner: 'process' } });
      const dag = new Dag(this, 'hello', { orchestrator, defaults: { container } });
      const count = dag.task('count', { command: sh\`echo "$LEEWARD_OUTPUT" '{"n":3}'\`, output: z.object({ n: z.number() }) });
      dag.task('copy', { command: sh\`echo "$LEEWARD_OUTPUT" \${count.output.n}\`, output: z.number() });
      // This does not compile if the declarations have lost the output's type.
      true satisfies 'absent' extends keyof typeof count.output ? never : true;
      const double = new TaskFunction(this, 'Double', { orchestrator, entry: 'double.ts' });
      new Dag(this, 'double', { orchestrator }).invoke('double', { function: double, input: 21 });
      this.dag = dag;
    }
  }`;

const DOUBLE = `
  import type { FunctionContext } from 'leeward';
  export const handler = (n: number, { tryNumber }: FunctionContext) => n * 2 * tryNumber;`;

const USE_HARNESS = `
  const { dag } = new ShopStack(new App(), 'Shop');
  assert.ok(dag instanceof Dag);
  const run = await new DagTest(dag).stub('count', { output: { n: 4 } }).stub('copy', { output: 4 }).run();
  assert.deepEqual([run.state, run.order], ['success', ['count', 'copy']]);`;

async function installFromGit(): Promise<void> {
  const repository = join(work, 'repository');
  cpSync(ROOT, repository, { recursive: true, filter: (path) => path === ROOT || !GENERATED.includes(basename(path)) });
  await run(repository, 'git', 'init', '--quiet');
  await run(repository, 'git', 'add', '.');
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false'];
  await run(repository, 'git', ...author, 'commit', '--quiet', '--message', 'The working tree');

  mkdirSync(commonJs);
  await run(commonJs, CDK, 'init', 'app', '--language', 'typescript', '--generate-only');
  writeFiles(commonJs, {
    'lib/shop-stack.ts': STACK,
    'double.ts': DOUBLE,
    'test/shop.test.ts': `
      import assert from 'node:assert';
      import { App } from 'aws-cdk-lib';
      import { Dag } from 'leeward';
      import { DagTest } from 'leeward/testing';
      import { ShopStack } from '../lib/shop-stack';
      test('the harness runs the DAG', async () => { ${USE_HARNESS} });`,
  });
  await install(commonJs, `git+file://${repository}`, ...PEERS);
}

async function installFromPack(): Promise<void> {
  const tarball = (await run(ROOT, 'npm', 'pack', '--ignore-scripts', '--pack-destination', work))
    .trim()
    .split('\n')
    .pop();
  writeFiles(esm, {
    'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --import tsx --test shop.test.ts' } }),
    'tsconfig.json': JSON.stringify({
      compilerOptions: { module: 'nodenext', target: 'es2022', strict: true, noEmit: true, types: ['node'] },
    }),
    'cdk.json': JSON.stringify({ app: 'node --import tsx app.ts' }),
    'shop-stack.ts': STACK,
    'double.ts': DOUBLE,
    'app.ts': `
      import { App } from 'aws-cdk-lib';
      import { ShopStack } from './shop-stack.js';
      new ShopStack(new App(), 'ShopStack');`,
    'shop.test.ts': `
      import assert from 'node:assert';
      import { createRequire } from 'node:module';
      import { test } from 'node:test';
      import { App } from 'aws-cdk-lib';
      import { Dag } from 'leeward';
      import { createClient } from 'leeward/client';
      import { DagTest } from 'leeward/testing';
      import { ShopStack } from './shop-stack.js';
      test('the harness runs the DAG', async () => {
        assert.equal(createRequire(import.meta.url)('leeward').Dag, Dag);
        assert.equal(typeof createClient({ origin: 'http://127.0.0.1:9', token: 't' }).trigger, 'function');
        ${USE_HARNESS}
      });`,
  });
  await install(esm, join(work, tarball ?? ''), ...PEERS, ...pinned('typescript', '@types/node'));
}

beforeAll(async () => {
  build();
  await Promise.all([installFromGit(), installFromPack()]);
}, 900_000);

afterAll(() => rmSync(work, { recursive: true, force: true }));

test('a git URL and a tarball install the same files, so what holds for one holds for the other', () => {
  const filesIn = (project: string) =>
    readdirSync(join(project, 'node_modules/leeward/dist'), { recursive: true, encoding: 'utf8' }).sort();
  expect(filesIn(commonJs)).toEqual(filesIn(esm));
  expect(filesIn(esm)).toContain('lambdas/api/console/index.html');
  expect(filesIn(esm)).not.toContain('.build');
  for (const project of [commonJs, esm])
    expect(readdirSync(join(project, 'node_modules/leeward/python/leeward_launcher'))).toContain('__main__.py');
});

test('leeward init makes a project that installs, passes its test, runs and synthesises', async () => {
  const fresh = join(work, 'My Pipelines');
  await run(work, join(esm, 'node_modules/.bin/leeward'), 'init', fresh);
  await install(fresh);
  expect(await run(fresh, 'npm', 'test')).toMatch(/pass 1\b/);
  const result = await run(fresh, 'npx', '--no', 'leeward', 'run', 'hello', '--param', 'name=Ada', '--json');
  expect(JSON.parse(result)).toMatchObject({ state: 'success', tasks: { count: { output: 3 } } });
  await run(fresh, join(fresh, 'node_modules/.bin/cdk'), 'synth', '--quiet');
  expect(readFileSync(join(fresh, 'cdk.out/Leeward.template.json'), 'utf8')).toContain('Custom::LeewardDags');
}, 600_000);

describe.each([
  ['a project from cdk init, installed from git', commonJs],
  ['an ESM project, installed from a tarball', esm],
])('%s', (_, project) => {
  const bin = (name: string) => join(project, 'node_modules/.bin', name);

  test('leeward run runs a DAG', async () => {
    const result = JSON.parse(await run(project, bin('leeward'), 'run', 'hello', '--json'));
    expect(result).toMatchObject({ state: 'success', tasks: { copy: { output: 3 } } });
  });

  test('leeward run bundles and calls a function', async () => {
    const result = JSON.parse(await run(project, bin('leeward'), 'run', 'double', '--json'));
    expect(result).toMatchObject({ state: 'success', tasks: { double: { output: 42 } } });
  });

  test('cdk synth makes a stack with the built Lambda bundles', async () => {
    await run(project, CDK, 'synth', '--quiet');
    expect(readFileSync(join(project, 'cdk.out/ShopStack.template.json'), 'utf8')).toContain('Custom::LeewardDags');
    const assets = readdirSync(join(project, 'cdk.out')).map((name) => join(project, 'cdk.out', name));
    expect(assets.filter((asset) => existsSync(join(asset, 'console/index.html')))).toHaveLength(1);
  });

  test('the types check', async () => {
    expect(await run(project, bin('tsc'))).toBe('');
  });

  test('a test can import leeward and leeward/testing', async () => {
    const report = await run(project, 'sh', '-c', 'npm test 2>&1');
    expect(report).toMatch(/Tests: +1 passed|pass 1\b/);
  });
});
