import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs';
import { connect, createServer, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MARK_VARIABLE } from './processes';

export interface Pipe {
  readonly reader: Socket;
  /** For a child's `stdio`, where it may stand for both streams. */
  readonly writer: number | Socket;
  /** Call once the child has its own copy. */
  closeWriter(): void;
}

let mkfifo: readonly string[] = ['mkfifo'];

/** Names the command that makes pipes, where the machine may have none of its own. */
export function makePipesWith(command: readonly string[]): void {
  mkfifo = command;
}

const BATCH = 16;
const READING = constants.O_RDONLY | constants.O_NONBLOCK;
/** Each descriptor keeps an unused pipe in being, and is never read. */
const spare: number[] = [];
let ahead: Pipe | undefined;

/**
 * What Node calls a pipe is a socket, which Linux cannot reopen: `echo oops > /dev/stderr` would fail here and work in
 * a container. Node cannot make a real one, so `mkfifo` does, many at a time. Elsewhere a socket serves.
 */
export async function openPipe(): Promise<Pipe> {
  if (process.platform !== 'linux') return socketPair();
  const pipe = ahead ?? openSpare();
  ahead = undefined;
  pipe.reader.ref();
  return pipe;
}

/** Opens the next command's pipe now, while nothing is waiting for it. */
export function openPipeAhead(): void {
  if (ahead || spare.length === 0) return;
  ahead = openSpare();
  ahead.reader.unref();
}

function openSpare(): Pipe {
  const fifo = spare.at(-1);
  if (fifo === undefined) {
    refill();
    return openSpare();
  }
  const path = `/proc/self/fd/${fifo}`;
  const reader = new Socket({ fd: openSync(path, READING), readable: true, writable: false });
  spare.pop();
  // One that was read to its end is empty and has no writer left, so it can serve again.
  reader.on('close', () => (reader.readableEnded ? spare.push(fifo) : closeSync(fifo)));
  const writer = openSync(path, constants.O_WRONLY);
  return { reader, writer, closeWriter: () => closeSync(writer) };
}

function refill(): void {
  // With the mark in its name, a pipe identifies a process even if that has cleared its environment.
  const folder = mkdtempSync(join(tmpdir(), `leeward-pipes-${process.env[MARK_VARIABLE] ?? ''}`));
  try {
    const paths = Array.from({ length: BATCH }, (_, index) => join(folder, String(index)));
    const [program = '', ...args] = mkfifo;
    execFileSync(program, [...args, ...paths], { env: { PATH: `${process.env.PATH}:/usr/bin:/bin` } });
    for (const path of paths) spare.push(openSync(path, READING));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function socketPair(): Promise<Pipe> {
  const folder = mkdtempSync(join(tmpdir(), 'leeward-'));
  const path = join(folder, 'pipe');
  const server = createServer().listen(path);
  try {
    await once(server, 'listening');
    const writer = connect(path);
    const [[reader]] = await Promise.all([once(server, 'connection'), once(writer, 'connect')]);
    return { reader, writer, closeWriter: () => writer.destroy() };
  } finally {
    server.close();
    rmSync(folder, { recursive: true });
  }
}
