import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { MARKER, rig } from './rig';
import { build, PATIENTLY } from './support';

beforeAll(() => build('cli'));

const WAIT = 'until [ -e go ]; do sleep 0.02; done';

describe('kill -9 of the supervisor', () => {
  /** The pids that tasks have noted as the names of files. */
  const survivors = (folder: string) => readdirSync(folder).filter((pid) => identify(Number(pid)));

  test('while it starts 16 tasks leaves none running once they count as lost', async () => {
    const { start, ended, folder } = rig();
    const killsAt = (index: number) => (index === 3 ? 'kill -9 $PPID;' : '');
    const launches = await Promise.all(
      Array.from({ length: 16 }, (_, index) => start(`: > $$; ${killsAt(index)} exec sleep 600`)),
    );
    const reports = await Promise.all(launches.map(ended));
    expect(reports[3]?.exit?.cause).toBe('lost');
    expect(survivors(folder)).toEqual([]);
  });

  test.each([
    ['whose first process has gone', 'sleep 600 > /dev/null 2>&1 & : > $!'],
    ['that has cleared its environment', "env -i sh -c ': > $$; exec sleep 600' & until [ -e $! ]; do :; done"],
    [
      'that starts another process as it is stopped',
      `sh -c 'trap "sleep 600 & : > \\$!; exit" TERM; : > $$; sleep 600 & wait' & until [ -e $! ]; do :; done`,
    ],
  ])('leaves nothing of a task %s', async (_case, script) => {
    const { run, folder } = rig({}, { stopGraceMs: 500 });
    const { exit } = await run(`${script}; kill -9 $PPID`);
    expect([exit?.cause, readdirSync(folder).length > 0, survivors(folder)]).toEqual(['lost', true, []]);
  });

  test("leaves another supervisor's tasks alone", async () => {
    const other = rig();
    const bystander = await other.start(`echo up; ${WAIT}`);
    await other.printed(bystander);
    expect((await rig().run('kill -9 $PPID')).exit?.cause).toBe('lost');
    writeFileSync(join(other.folder, 'go'), '');
    expect((await other.ended(bystander))?.exit).toMatchObject({ cause: 'exited', exitCode: 0 });
  });
});

describe('a full disk', () => {
  /** A supervisor with one task, which waits for the word. Its limit on file size stands in for the disk's. */
  async function filling(script: string) {
    const parts = rig();
    const launch = await parts.start(`echo $PPID; ${WAIT}; ${script}; : > done`, { hasOutput: true });
    const [supervisor = ''] = await parts.printed(launch);
    const limit = (bytes: number | 'unlimited') =>
      execFileSync('prlimit', [`--pid=${supervisor}`, `--fsize=${bytes}:`]);
    async function finish(): Promise<void> {
      writeFileSync(join(parts.folder, 'go'), '');
      await expect.poll(() => readdirSync(parts.folder), PATIENTLY).toContain('done');
    }
    return { ...parts, launch, supervisor, limit, finish };
  }

  test('costs lines of the log, which says so, but not the output', async () => {
    const flood = 'yes "a line of the flood" | head -n 200000';
    const { limit, finish, ended, launch, runner, state } = await filling(
      `${flood}; echo "$LEEWARD_OUTPUT" 7; ${flood}`,
    );
    limit(1_000_000);
    await finish();
    expect((await ended(launch))?.exit).toEqual({ cause: 'exited', exitCode: 0, at: expect.any(Number) });
    expect(await runner.findOutput(launch, MARKER, 0)).toEqual({ lines: [`${MARKER} 7`], complete: true });
    const entries = readFileSync(join(state, 'logs', `${launch.token}.log`), 'utf8')
      .split('\n')
      .slice(1, -1);
    expect(entries.filter((entry) => !/^\d+ (a line of the flood|\[Leeward .*\]|\S+ 7)$/.test(entry))).toEqual([]);
    expect(entries.join()).toMatch(/could not store \d+ of this log's lines here: EFBIG/);
  });

  test('delays a success and the next task, and loses neither', async () => {
    const { limit, finish, ended, start, launch, runner, supervisor, printed } =
      await filling('echo "$LEEWARD_OUTPUT" 7');
    limit(1);
    const next = await start('echo $PPID');
    await finish();
    expect(await runner.inspect(next)).toMatchObject({ status: 'pending' });
    limit('unlimited');
    expect((await ended(launch))?.exit).toMatchObject({ cause: 'exited', exitCode: 0 });
    expect((await runner.findOutput(launch, MARKER, 0)).lines).toEqual([`${MARKER} 7`]);
    expect(await printed(next)).toEqual([supervisor]);
  });
});
