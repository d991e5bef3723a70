import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';

export const ROOT = join(__dirname, '../..');
export const VENV = join(ROOT, '.venv');

export async function run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  try {
    const options = { cwd: ROOT, env: { ...process.env, ...env }, timeout: 280_000, maxBuffer: 64 * 1024 * 1024 };
    return (await promisify(execFile)(command, args, options)).stdout;
  } catch (error) {
    throw new Error(`${String(error)}\n${Reflect.get(Object(error), 'stdout') ?? ''}`);
  }
}

/** The folder of programs of a Python environment of its own, whose pinned requirements are installed on first use. */
export async function pythonEnvironment(name: string, requirements: string): Promise<string> {
  const folder = join(VENV, name);
  await once(name, readFileSync(requirements, 'utf8'), async () => {
    await run('python3', ['-m', 'venv', folder]);
    await run(join(folder, 'bin/pip'), ['install', '--quiet', '--no-compile', '--requirement', requirements]);
  });
  return join(folder, 'bin');
}

/** Installs a tool, unless this version of it is there. */
export async function once(name: string, version: string, install: () => Promise<void>): Promise<void> {
  const stamp = join(VENV, `${name}.installed`);
  await inTurn(name, async () => {
    if (existsSync(stamp) && readFileSync(stamp, 'utf8') === version) return;
    await install();
    writeFileSync(stamp, version);
  });
}

/** Test files run in parallel, so one installs while the others wait. */
async function inTurn(name: string, work: () => Promise<unknown>): Promise<void> {
  const lock = join(VENV, `${name}.lock`);
  mkdirSync(VENV, { recursive: true });
  while (!acquire(lock)) await setTimeout(200);
  try {
    await work();
  } finally {
    rmSync(lock);
  }
}

function acquire(lock: string): boolean {
  try {
    writeFileSync(lock, String(process.pid), { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  try {
    process.kill(Number(readFileSync(lock, 'utf8')) || process.pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') rmSync(lock, { force: true });
  }
  return false;
}

function codeOf(error: unknown): unknown {
  return Reflect.get(Object(error), 'code');
}
