// Usage: npm run build [-- PART...]. Parts that are up to date are skipped.
import { execFile } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { type BuildOptions, build } from 'esbuild';
import { AGENT_FILES, type AgentPackage } from '../lib/spec/deploy/agent-volume';
import { buildPart, DIST, type Part, ROOT } from './build-part';
import { buildDeferred, DEFERRED_FOLDER, deferPackages } from './deferred-packages';

const PEERS = ['aws-cdk-lib', 'constructs', 'zod'];
const ENTRIES = {
  index: 'cdk/index.ts',
  testing: 'lib/testing/index.ts',
  client: 'lib/client/index.ts',
  smoke: 'cdk/smoke-app.ts',
};

const NODE: BuildOptions = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

async function tool(name: string, args: string[]): Promise<void> {
  await promisify(execFile)(join(ROOT, 'node_modules/.bin', name), args, { cwd: ROOT }).catch((error) => {
    throw new Error(`${name} failed:\n${error.stdout}${error.stderr}`);
  });
}

async function exportsOf(entry: string): Promise<string[]> {
  const { metafile } = await build({
    ...NODE,
    entryPoints: [entry],
    format: 'esm',
    packages: 'external',
    write: false,
    metafile: true,
  });
  return Object.values(metafile.outputs).flatMap((output) => output.exports);
}

const entries = Object.entries(ENTRIES).filter(([, entry]) => existsSync(join(ROOT, entry)));

const PARTS: Record<string, Part> = {
  deferred: { inputs: [], folder: DEFERRED_FOLDER, make: (out) => buildDeferred(NODE, out) },

  // The entries are faces of one bundle, so that `require` and `import` of any meet the same classes.
  library: {
    inputs: ['cdk', 'lib'],
    async make(out) {
      await ensure('deferred');
      // Each entry is evaluated on first use: synthesis does not pay for the test harness.
      const contents = entries.map(([name, entry]) => `exports.${name} = () => require('./${entry}');`).join('\n');
      await build({
        ...NODE,
        stdin: { contents, resolveDir: ROOT },
        outfile: join(out, 'library.js'),
        plugins: [deferPackages],
        external: [...PEERS, 'esbuild', 'libsql', 'leeward/package.json'],
      });
      const check = { entryPoints: ['cdk/airflow/check.ts'], outfile: join(out, 'airflow-check.js') };
      await build({ ...NODE, ...check, external: [...PEERS, 'esbuild', 'leeward/package.json'] });
      // It is bundled again, with each task function.
      const wrapper = { entryPoints: ['lib/function/wrapper.ts'], outfile: join(out, 'function-wrapper.mjs') };
      await build({ ...NODE, ...wrapper, format: 'esm' });
      // Bundlers get the client by itself, as a module, so that a page takes only the parts that it uses.
      const client = { entryPoints: [ENTRIES.client], outfile: join(out, 'client.mjs') };
      await build({ ...NODE, ...client, format: 'esm', platform: 'browser' });
      for (const [name, entry] of entries) {
        // Node finds the named exports of a CommonJS file by reading it, so each is spelt out.
        const lines = [
          "'use strict';",
          "Object.defineProperty(exports, '__esModule', { value: true });",
          `const entry = require('./library.js').${name}();`,
          ...(await exportsOf(entry)).map((exported) => `exports.${exported} = entry.${exported};`),
        ];
        writeFileSync(join(out, `${name}.js`), `${lines.join('\n')}\n`);
      }
    },
  },

  // Each is bundled again, with the wrapper, in the apps that use it.
  jobs: {
    inputs: ['lib/jobs', 'lib/function', 'lib/spec'],
    folder: 'jobs',
    async make(out) {
      const jobs = readdirSync(join(ROOT, 'lib/jobs')).filter((file) => file !== 'service.ts');
      await build({
        ...NODE,
        entryPoints: [...jobs.map((file) => `lib/jobs/${file}`), 'lib/function/connections.ts'],
        entryNames: '[name]',
        outdir: out,
        outExtension: { '.js': '.mjs' },
        format: 'esm',
        minify: true,
      });
    },
  },

  types: {
    inputs: ['cdk', 'lib'],
    folder: 'types',
    async make(out) {
      const config = `${out}.json`;
      const settings = {
        extends: join(ROOT, 'tsconfig.json'),
        compilerOptions: { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true },
        files: entries.map(([, entry]) => join(ROOT, entry)),
        include: [],
      };
      writeFileSync(config, JSON.stringify(settings));
      await tool('tsc', ['--project', config, '--rootDir', ROOT, '--outDir', out]);
    },
  },

  cli: {
    inputs: ['lib'],
    async make(out) {
      await ensure('deferred');
      await build({
        ...NODE,
        plugins: [deferPackages],
        entryPoints: {
          cli: 'lib/cli/main.ts',
          commands: 'lib/cli/all-commands.ts',
          'run-command': 'lib/cli/run-only.ts',
          'dev-command': 'lib/cli/dev-only.ts',
          doctor: 'lib/aws/doctor/doctor.ts',
          supervisor: 'lib/local/supervisor/main.ts',
          questions: 'lib/local/questions.ts',
          'read-recorder': 'lib/local/app/read-recorder.ts',
          'typescript-loader': 'lib/local/app/typescript-loader.ts',
        },
        outdir: out,
        external: ['libsql', 'tsx', 'leeward/package.json'],
        // Node warns of an `import()` in a file that is run from cached bytecode, so each becomes a `require`.
        supported: { 'dynamic-import': false },
      });
      await build({ ...NODE, entryPoints: ['lib/local/supervisor/function-host.ts'], outdir: out });
      chmodSync(join(out, 'cli.js'), 0o755);
    },
  },

  console: {
    inputs: ['console', 'lib/client'],
    folder: 'console',
    make: (out) => tool('vite', ['build', '--config', 'console/vite.config.ts', '--outDir', out, '--emptyOutDir']),
  },

  agent: {
    inputs: ['lib', 'python'],
    folder: 'agent',
    async make(out) {
      // The installer goes into a template, whose linters take `${...}` for a parameter that was not substituted.
      const options = { ...NODE, minify: true, write: false, supported: { 'template-literal': false } } as const;
      const bundle = async (entry: string) =>
        (await build({ ...options, entryPoints: [entry] })).outputFiles[0]?.text ?? '';
      const python = readdirSync(join(ROOT, 'python'), { recursive: true, encoding: 'utf8' })
        .filter((path) => path.endsWith('.py'))
        .sort()
        .map((path) => [`${AGENT_FILES.python}/${path}`, readFileSync(join(ROOT, 'python', path), 'utf8')]);
      const files: AgentPackage = {
        [AGENT_FILES.agent]: await bundle('lib/agent/aws/main.ts'),
        ...Object.fromEntries(python),
      };
      writeFileSync(join(out, 'package.txt'), JSON.stringify(files));
      writeFileSync(join(out, 'installer.js'), await bundle('lib/agent/aws/installer.ts'));
    },
  },

  lambdas: {
    inputs: ['lambdas', 'lib', 'console', 'python'],
    folder: 'lambdas',
    async make(out) {
      await Promise.all([ensure('console'), ensure('agent')]);
      const handlers = readdirSync(join(ROOT, 'lambdas')).filter((file) => file.endsWith('.ts'));
      await build({
        ...NODE,
        entryPoints: handlers.map((file) => ({ in: `lambdas/${file}`, out: `${basename(file, '.ts')}/index` })),
        outdir: out,
        outExtension: { '.js': '.mjs' },
        format: 'esm',
        minify: true,
        // Some dependencies are CommonJS, and require Node's own modules.
        banner: { js: "import{createRequire as _require}from'node:module';const require=_require(import.meta.url);" },
      });
      cpSync(join(DIST, 'console'), join(out, 'api/console'), { recursive: true });
    },
  },
};

const started = new Map<string, Promise<void>>();

function ensure(name: string): Promise<void> {
  const part = PARTS[name];
  if (!part)
    return Promise.reject(new Error(`No part is called "${name}". Choose from: ${Object.keys(PARTS).join(', ')}.`));
  const building = started.get(name) ?? buildPart(name, part);
  started.set(name, building);
  return building;
}

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : Object.keys(PARTS)) {
  ensure(name).catch((error: Error) => {
    console.error(`Could not build ${name}: ${error.message}`);
    process.exitCode = 1;
  });
}
