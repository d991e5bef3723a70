import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Command } from 'commander';
import { builtFile, pythonLibrary } from '../../../local/package-files';
import { Refusal } from '../../../spec/errors';
import { PYTHON_IGNORED, PYTHON_STARTER_FILES } from '../../authoring/python-starter';
import { IGNORED, STARTER_FILES, STARTER_SCRIPTS } from '../../authoring/starter';
import { shellLine } from '../../output/format';
import { Terminal } from '../../output/terminal';

type Versions = Record<string, string>;

interface Package {
  readonly name?: string;
  readonly version?: string;
  readonly scripts?: Versions;
  readonly dependencies?: Versions;
  readonly devDependencies?: Versions;
  readonly peerDependencies?: Versions;
}

const TOOLS = ['@types/node', 'aws-cdk', 'tsx', 'typescript'];

export function addInit(program: Command): void {
  program
    .command('init')
    .description('make a project with a DAG and a test; it installs nothing and overwrites nothing')
    .argument('[folder]', 'where', '.')
    .option('--python', 'make its tasks Python functions')
    .action(init);
}

async function init(given: string, { python }: { python?: boolean }): Promise<void> {
  const starter = python ? PYTHON_STARTER_FILES : STARTER_FILES;
  const folder = resolve(given);
  const taken = Object.keys(starter).filter((path) => existsSync(join(folder, path)));
  if (taken.length > 0) {
    throw new Refusal('conflict', `${folder} already has ${taken.join(', ')}. Give leeward init a new folder.`);
  }
  const own: Package = require('leeward/package.json');
  const before = readPackage(join(folder, 'package.json'));
  const has = { ...before.dependencies, ...before.devDependencies };
  const lacking = (versions: Versions) => Object.fromEntries(Object.entries(versions).filter(([name]) => !has[name]));
  const tools = Object.entries({ ...own.devDependencies, ...own.dependencies }).filter(([name]) =>
    TOOLS.includes(name),
  );
  const leeward = has.leeward ?? `file:${await packInto(folder, own)}`;
  // What `npm init` writes for a test only fails.
  const scripts = Object.entries(before.scripts ?? {}).filter(([, script]) => !script.includes('no test specified'));

  const after = {
    name: basename(folder)
      .toLowerCase()
      .replace(/^[._]|[^a-z0-9._-]/g, '-'),
    private: true,
    ...before,
    scripts: { ...STARTER_SCRIPTS, ...Object.fromEntries(scripts) },
    dependencies: { ...before.dependencies, ...lacking({ ...own.peerDependencies, leeward }) },
    devDependencies: { ...before.devDependencies, ...lacking(Object.fromEntries(tools)) },
  };
  const files = {
    ...starter,
    'package.json': `${JSON.stringify(after, undefined, 2)}\n`,
    '.gitignore': withIgnored(join(folder, '.gitignore'), python ? PYTHON_IGNORED : IGNORED),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }

  const out = new Terminal(process.stdout);
  out.say(['green', `Made a project in ${folder}.`], ' Next:\n');
  if (folder !== process.cwd()) out.say(`  ${shellLine(['cd', given])}`);
  out.say('  npm install\n  npm test\n  npx leeward run hello\n  npx leeward dev');
}

function readPackage(file: string): Package {
  try {
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  } catch (error) {
    throw new Refusal('invalid', `${file} cannot be read as JSON: ${(error as Error).message}`);
  }
}

function withIgnored(file: string, ignored: readonly string[]): string {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').trimEnd().split(/\r?\n/) : [];
  return `${[...lines, ...ignored.filter((name) => !lines.includes(name))].join('\n')}\n`;
}

/** Leeward is on no registry, where its name could be a stranger's. So the project gets a copy of this very build. */
async function packInto(folder: string, { scripts: _, ...manifest }: Package): Promise<string> {
  const stage = mkdtempSync(join(tmpdir(), 'leeward-init-'));
  const vendor = join(folder, 'vendor');
  try {
    cpSync(builtFile(''), join(stage, 'dist'), { recursive: true, filter: (path) => basename(path) !== '.build' });
    cpSync(pythonLibrary(), join(stage, 'python'), { recursive: true });
    writeFileSync(join(stage, 'package.json'), JSON.stringify(manifest, undefined, 2));
    mkdirSync(vendor, { recursive: true });
    const args = ['pack', '--offline', '--no-update-notifier', '--silent', '--pack-destination', vendor];
    await promisify(execFile)('npm', args, { cwd: stage });
    return `vendor/${manifest.name}-${manifest.version}.tgz`;
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
