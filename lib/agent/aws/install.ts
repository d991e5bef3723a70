import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { AGENT_FILES, type AgentPackage, type InstallerSettings } from '../../spec/deploy/agent-volume';
import { starterFor } from './starter';

/** Anyone may write there, as in /tmp. */
const SHARED = 0o1777;
const PROGRAM = 0o755;

/** Fills the volumes from this container's own Node, so that any user of any other image can run the agent. */
export function install(files: AgentPackage, folders: InstallerSettings['folders']): void {
  process.umask(0o022);
  const place = (path: string): string => {
    const file = join(folders.agent, path);
    mkdirSync(dirname(file), { recursive: true });
    return file;
  };
  const copy = (from: string, path: string): void => {
    copyFileSync(from, place(path));
    chmodSync(place(path), PROGRAM);
  };

  const mkfifo = execFileSync('sh', ['-c', 'command -v mkfifo'], { encoding: 'utf8' }).trim();
  copy(process.execPath, AGENT_FILES.node);
  copy(mkfifo, AGENT_FILES.mkfifo);
  const linked = execFileSync('ldd', [process.execPath, mkfifo], { encoding: 'utf8' });
  for (const library of new Set(linked.match(/\/\S+(?= \(0x)/g))) {
    const name = basename(library);
    copy(library, name.startsWith('ld-') ? AGENT_FILES.loader : `${AGENT_FILES.libraries}/${name}`);
  }
  writeFileSync(place(AGENT_FILES.starter), starterFor(process.arch === 'arm64' ? 'arm64' : 'x64'), { mode: PROGRAM });
  for (const [path, text] of Object.entries(files)) writeFileSync(place(path), text);
  for (const folder of [folders.scratch, folders.files]) chmodSync(folder, SHARED);
}
