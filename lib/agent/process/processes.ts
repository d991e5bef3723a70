import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** A pid and the time that its process started. A bare pid may have been reused by the time that it is read back. */
export type ProcessId = `${number}@${string}`;

/**
 * Holds a random value that a supervisor has from birth, and passes on to all that it starts. A pid is known only once
 * its process runs, which is too late if the supervisor is killed in between.
 */
export const MARK_VARIABLE = 'LEEWARD_SUPERVISOR';

interface Process {
  readonly id: ProcessId;
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
}

/** Undefined once it has exited. */
export function identify(pid: number): ProcessId | undefined {
  return living(pid)[0]?.id;
}

export function pidOf(id: ProcessId): number {
  return Number.parseInt(id, 10);
}

export function isAlive(id: ProcessId): boolean {
  return identify(pidOf(id)) === id;
}

export function thisProcess(): ProcessId {
  const id = identify(process.pid);
  if (!id) throw new Error('Local mode needs Linux or macOS. On Windows, run it in WSL.');
  return id;
}

/** Stops the leader of a process group and all that it started: a signal, and KILL for what outlasts the grace. */
export function stopTree(leader: ProcessId, graceMs: number, first?: NodeJS.Signals): Promise<void> {
  return stopTrees([leader], Date.now() + graceMs, first);
}

/** Stops these leaders' trees, and those of every process that bears one of the marks. */
export async function stopMarked(marks: string[], leaders: ProcessId[], graceMs: number): Promise<void> {
  const deadline = Date.now() + graceMs;
  const stopped = new Set<ProcessId>();
  // One that is stopping may start another, so look until there is nothing new.
  for (;;) {
    const roots = [...leaders, ...marks.flatMap(markedWith)].filter((id) => !stopped.has(id));
    if (roots.length === 0) return;
    await stopTrees(roots, deadline);
    for (const id of roots) stopped.add(id);
  }
}

/** Kills those of the `leftovers` that bear the mark, and all that they started. */
export async function killLeftovers(mark: string): Promise<void> {
  for (;;) {
    const candidates = leftovers();
    const marked = candidates.filter((each) => bears(each, mark)).map(({ id }) => id);
    if (treeOf(new Set(marked), candidates).filter(({ pid }) => signal(pid, 'SIGKILL')).length === 0) return;
    await sleep(2);
  }
}

/** On Linux, the processes that are no older than this one, and are in neither its group nor that of a child of it. */
export function leftovers(): Process[] {
  const ticksOf = (id: ProcessId) => Number(id.slice(id.lastIndexOf('/') + 1));
  const bornAt = ticksOf(thisProcess());
  const all = living().filter(({ id, pid }) => pid !== 1 && ticksOf(id) >= bornAt);
  const own = new Set(all.filter(({ pid, parent }) => [pid, parent].includes(process.pid)).map(({ group }) => group));
  return all.filter(({ group }) => !own.has(group));
}

async function stopTrees(
  roots: readonly ProcessId[],
  deadline: number,
  first: NodeJS.Signals = 'SIGTERM',
): Promise<void> {
  let tree = treeOf(new Set(roots));
  for (const { pid } of tree) signal(pid, first);
  while (tree.length > 0) {
    await sleep(25);
    tree = treeOf(new Set(tree.map(({ id }) => id)));
    if (Date.now() < deadline) continue;
    // What cannot be signalled, such as a command under sudo, is not worth waiting for.
    tree = tree.filter(({ pid }) => signal(pid, 'SIGKILL'));
  }
}

/**
 * Sends SIGTERM to a process that cleans up after itself. Resolves once it has exited, or once `shouldGiveUp` says so.
 */
export async function askToEnd(id: ProcessId, shouldGiveUp: () => boolean): Promise<void> {
  if (isAlive(id)) signal(pidOf(id), 'SIGTERM');
  while (isAlive(id) && !shouldGiveUp()) await sleep(25);
}

/** A negative pid names a group. False if nothing took the signal. */
export function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Follows both parents and groups: an orphan keeps its group, and a child that leaves the group keeps its parent. */
function treeOf(roots: ReadonlySet<ProcessId>, all = living()): Process[] {
  const tree = new Set(all.filter(({ id }) => roots.has(id)));
  for (const member of tree) {
    for (const other of all) if (other.parent === member.pid || other.group === member.group) tree.add(other);
  }
  return [...tree];
}

/** The processes that have the mark in their environment or, on Linux, in the name of a pipe to which they print. */
function markedWith(mark: string): ProcessId[] {
  if (process.platform !== 'linux') {
    const setting = `${MARK_VARIABLE}=${mark}`;
    const options = { encoding: 'utf8', maxBuffer: 2 ** 28 } as const;
    const { stdout } = spawnSync('/bin/ps', ['-A', '-E', '-ww', '-o', 'pid=', '-o', 'command='], options);
    const lines = (stdout ?? '').split('\n').filter((line) => line.includes(setting));
    return lines.flatMap((line) => identify(Number.parseInt(line, 10)) ?? []);
  }
  return living()
    .filter((each) => bears(each, mark))
    .map(({ id }) => id);
}

function bears({ pid }: Process, mark: string): boolean {
  const holds = (read: () => string, text: string) => {
    try {
      return read().includes(text);
    } catch {
      // It has gone, or is another user's.
      return false;
    }
  };
  return (
    holds(() => readFileSync(`/proc/${pid}/environ`, 'latin1'), `${MARK_VARIABLE}=${mark}`) ||
    [1, 2].some((stream) => holds(() => readlinkSync(`/proc/${pid}/fd/${stream}`), mark))
  );
}

function living(only?: number): Process[] {
  if (process.platform !== 'linux') return fromPs(only);
  const pids = only ? [only] : readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.flatMap(fromProc);
}

let boot: string | undefined;

function fromProc(pid: number): Process[] {
  boot ??= readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return [];
  }
  // The command's name comes before these, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z') return [];
  return [{ id: `${pid}@${boot}/${fields[19]}`, pid, parent: Number(fields[1]), group: Number(fields[2]) }];
}

function fromPs(only?: number): Process[] {
  const columns = ['pid=', 'ppid=', 'pgid=', 'stat=', 'lstart='].flatMap((column) => ['-o', column]);
  const { stdout } = spawnSync('/bin/ps', [...(only ? ['-p', String(only)] : ['-A']), ...columns], {
    encoding: 'utf8',
    env: { TZ: 'UTC' },
  });
  return (stdout ?? '').split('\n').flatMap((line): Process[] => {
    const [pid, parent, group, state, ...start] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return [
      { id: `${Number(pid)}@${start.join(' ')}`, pid: Number(pid), parent: Number(parent), group: Number(group) },
    ];
  });
}
