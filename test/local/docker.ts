import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { pidOf } from '../../lib/agent/process/processes';
import { Containers } from '../../lib/local/store/containers';
import { Database } from '../../lib/local/store/database';
import type { LocalImage } from '../../lib/spec/deploy/assembly';
import { rig } from './rig';
import { scratch } from './support';

/** PATH holds the stand-in and nothing else, so a real Docker cannot be reached even by mistake. */
export function docker(...[container, options]: Parameters<typeof rig>) {
  const engine = scratch();
  const bin = scratch({
    docker: `#!${process.execPath}\nrequire(${JSON.stringify(join(__dirname, 'docker-stand-in.cjs'))})`,
  });
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('PATH', bin);
  vi.stubEnv('STAND_IN', engine);
  const calls = (verb?: string): string[][] =>
    readFileSync(join(engine, 'calls.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter((call) => !verb || call[0] === verb);
  const leftovers = () => readdirSync(engine).filter((name) => name.startsWith('container'));
  const made = rig({ runner: 'docker', ...container }, options);
  // A real container would take its /tmp with it.
  onTestFinished(() => {
    for (const { token } of made.reports) rmSync(`/tmp/leeward-${token}`, { recursive: true, force: true });
  });
  return { ...made, engine, bin, calls, leftovers };
}

export function asset(files: Record<string, string>, rest = {}): Extract<LocalImage, { kind: 'asset' }> {
  return { kind: 'asset', directory: scratch(files), hash: 'abc123', ...rest };
}

export function killSupervisor(state: string): void {
  const [live] = new Containers(new Database(join(state, 'state.db'))).live();
  if (!live) throw new Error('A container should be live.');
  process.kill(pidOf(live.supervisor), 'SIGKILL');
}
