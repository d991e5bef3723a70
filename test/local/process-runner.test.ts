import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { outputIn } from '../../lib/engine/attempt/output';
import { FILES_DIRECTORY } from '../../lib/engine/launch';
import { MARKER, rig } from './rig';
import { build, filesHolding, PATIENTLY, writeFiles } from './support';

beforeAll(() => build('cli'));
afterEach(() => vi.unstubAllEnvs());

const alive = (pids: string[]) => pids.filter((pid) => identify(Number(pid)));

describe('endings', () => {
  test.each([
    ['exit 0', { exitCode: 0 }],
    ['exit 99', { exitCode: 99 }],
    ['kill -KILL $$', { exitCode: 137, detail: 'It was killed by SIGKILL.' }],
  ])('%s', async (script, expected) => {
    const { report } = await rig().run(script);
    expect(report).toMatchObject({ startedAt: expect.any(Number), exit: { cause: 'exited', ...expected } });
  });

  test.each([
    [['no-such-program'], /"no-such-program" was not found.*--runner docker/],
    [['./plain.txt'], /not executable/],
    [[], /no command.*entryPoint/],
  ])('the command %j never starts, and says why', async (command, detail) => {
    const { run, folder } = rig();
    writeFiles(folder, { 'plain.txt': '' });
    const { report } = await run(command);
    expect(report?.exit).toMatchObject({ cause: 'configuration', detail: expect.stringMatching(detail) });
    expect(report?.startedAt).toBeUndefined();
  });

  test('a working directory that does not exist is not mistaken for a missing program', async () => {
    const { exit } = await rig({ workingDirectory: '/no/such/folder' }).run(['true']);
    expect(exit?.detail).toMatch(/\/no\/such\/folder does not exist/);
  });

  test('an unknown token is missing', async () => {
    const { runner, request } = rig();
    expect(await runner.inspect(request('true'))).toMatchObject({ status: 'missing' });
  });
});

describe('what a task is given', () => {
  test('arguments and variables arrive unchanged, after the entry point', async () => {
    const value = '$HOME `id` \'"; * \\ é😀\nsecond';
    const entryPoint = [process.execPath, '-p', 'JSON.stringify([process.argv[1], process.env["odd.name"]])'];
    const { log } = await rig({ entryPoint }).run([value], { environment: { 'odd.name': value } });
    expect(log).toEqual([JSON.stringify([value, value])]);
  });

  test("a script gets a shell whatever the entry point, and a task's variables replace its container's", async () => {
    const { run } = rig({ entryPoint: ['false'], environment: { A: 'container', B: 'container' } });
    expect((await run('echo $A $B', { environment: { B: 'task' } })).log).toEqual(['container task']);
  });

  test('a file is a path for as long as the task runs, and text that only looks like one is left alone', async () => {
    const { run, blobs } = rig();
    const path = `${FILES_DIRECTORY}3f9a/0`;
    await blobs.put('files/a', 'x'.repeat(50_000));
    const { log } = await run(['sh', '-c', 'wc -c < "$1"; echo "$F"; echo "$2"', 'sh', path, `${FILES_DIRECTORY}x`], {
      files: [{ path, blob: 'files/a' }],
      environment: { F: path },
    });
    expect(log.map((line) => line.trim())).toEqual(['50000', expect.stringMatching(/3f9a\/0$/), `${FILES_DIRECTORY}x`]);
    expect(existsSync(log[1] ?? '')).toBe(false);
  });

  test("the host's own variables and AWS credentials stay with the host", async () => {
    vi.stubEnv('GITHUB_TOKEN', 'made-up');
    vi.stubEnv('AWS_PROFILE', 'made-up');
    vi.stubEnv('AWS_CONFIG_FILE', '/made/up');
    const { log } = await rig().run(['env']);
    expect(log.filter((line) => /^(AWS_|GITHUB_)/.test(line)).sort()).toEqual([
      'AWS_CONFIG_FILE=/dev/null',
      'AWS_EC2_METADATA_DISABLED=true',
      'AWS_SHARED_CREDENTIALS_FILE=/dev/null',
    ]);
    expect(log).toContain(`PATH=${process.env.PATH}`);
  });

  test('a profile is passed on by name, without keys that would outrank it', async () => {
    vi.stubEnv('AWS_CONFIG_FILE', '/made/up');
    const { log } = await rig({}, { profile: 'sandbox' }).run(['env']);
    expect(log).toEqual(expect.arrayContaining(['AWS_PROFILE=sandbox', 'AWS_CONFIG_FILE=/made/up']));
    expect(log.join()).not.toContain('AWS_ACCESS_KEY_ID');
  });

  test('what only a deployment knows is refused with the fix, unless the task sets it', async () => {
    const { runner, request, run } = rig({ missing: { environment: ['BUCKET'], secrets: ['KEY'] } });
    expect(await runner.launch(request('true'))).toEqual({
      outcome: 'rejected',
      detail: expect.stringContaining("local: { environment: { BUCKET: '...' }, secrets: { KEY: '...' } }"),
    });
    expect((await run('echo $BUCKET', { environment: { BUCKET: 'own', KEY: 'own' } })).log).toEqual(['own']);
  });

  test('/dev/stdout and /dev/stderr can be opened, as in a container', async () => {
    const { log, exit } = await rig().run('echo a > /dev/stdout && printf b > /dev/stderr');
    expect([exit?.exitCode, log.sort()]).toEqual([0, ['a', 'b']]);
  });
});

describe('the log', () => {
  const numbers = Array.from({ length: 200 }, (_, index) => String(index));

  test('has the lines of both streams in the order in which they were printed', async () => {
    const { log } = await rig().run(`for n in ${numbers.join(' ')}; do echo $n >&$((n % 2 + 1)); done`);
    expect(log).toEqual(numbers);
  });

  test('has nothing from an earlier task, even one that left a process printing', async () => {
    const { run } = rig();
    const printer = 'for n in $(seq 100); do echo left || exit; touch printing; sleep 0.1; done';
    await run(`setsid sh -c '${printer}' & until [ -e printing ]; do sleep 0.01; done`);
    for (const word of ['first', 'second']) expect((await run(`echo ${word}; sleep 0.2`)).log).toEqual([word]);
  });

  test('of a task with an output has no error ahead of what was printed before it, and none inside the output', async () => {
    const pairs = `for n in ${numbers.join(' ')}; do echo out $n; echo error $n >&2; done`;
    const script = `${pairs}; printf '%s ' "$LEEWARD_OUTPUT"; echo 1 >&2; echo 2`;
    const { log } = await rig().run(script, { hasOutput: true });
    expect(numbers.filter((n) => log.indexOf(`error ${n}`) < log.indexOf(`out ${n}`))).toEqual([]);
    expect(log).toContain(`${MARKER} 2`);
  });

  test('has what Python prints before it hangs, unless the task asks for buffering', async () => {
    const { start, printed, run } = rig();
    expect(await printed(await start(['python3', '-c', 'import time; print("up"); time.sleep(600)']))).toEqual(['up']);
    const shows = 'echo "[$PYTHONUNBUFFERED]"';
    expect((await run(shows, { environment: { PYTHONUNBUFFERED: '' } })).log).toEqual(['[]']);
    expect((await rig({ environment: { PYTHONUNBUFFERED: '0' } }).run(shows)).log).toEqual(['[0]']);
  });

  test('gives no output where Latin-1 was printed', async () => {
    const { run, runner } = rig();
    const script = `printf '%s ["M\\374ller.csv","M\\366ller.csv"]\\n' "$LEEWARD_OUTPUT"`;
    const { launch } = await run(script, { hasOutput: true });
    const found = outputIn(await runner.findOutput(launch, MARKER, 0), MARKER, {});
    expect(found).toEqual({ error: expect.stringContaining('not UTF-8') });
  });
});

describe('secrets', () => {
  const secrets = { TOKEN: 'made-up/s3cret' };

  test('reach the task, and neither its log nor the state folder', async () => {
    const { run, folder, state } = rig({ secrets });
    const { log } = await run('printf %s "$TOKEN" > seen; echo "using $TOKEN"');
    expect(readFileSync(join(folder, 'seen'), 'utf8')).toBe(secrets.TOKEN);
    expect(log).toEqual(['using ***']);
    expect(filesHolding(state, secrets.TOKEN)).toEqual([]);
  });

  test('in an output fail the task, since a masked output would be a changed one', async () => {
    const { exit } = await rig({ secrets }).run('echo "$LEEWARD_OUTPUT" "\\"$TOKEN\\""', { hasOutput: true });
    expect(exit).toMatchObject({ cause: 'configuration', detail: expect.stringContaining('the secret TOKEN') });
  });

  test('in an output fail the task however they are spelt', async () => {
    const program = 'import json, os; print(os.environ["LEEWARD_OUTPUT"], json.dumps(os.environ["KEY"]))';
    const { run, state } = rig({ secrets: { KEY: 'fake-Pässword-91' } });
    const { exit } = await run(['python3', '-c', program], { hasOutput: true });
    expect(exit).toMatchObject({ cause: 'configuration', detail: expect.stringContaining('the secret KEY') });
    expect(filesHolding(state, 'ssword-91')).toEqual([]);
  });

  test('that the app no longer has fail the task by name', async () => {
    const { run, app } = rig({ secrets });
    app.latest = undefined;
    expect((await run('true')).exit).toMatchObject({
      cause: 'missing_secret',
      detail: expect.stringContaining('TOKEN'),
    });
  });
});

describe('launching', () => {
  test('one token starts one process, before and after it has ended', async () => {
    const { runner, request, ended, run, folder } = rig();
    const launch = request('echo ran >> count');
    await Promise.all([runner.launch(launch), runner.launch(launch)]);
    await ended(launch);
    await runner.launch(launch);
    await run('true');
    expect(readFileSync(join(folder, 'count'), 'utf8')).toBe('ran\n');
  });

  test('those over the limit are pending, start in order, and can be stopped unstarted', async () => {
    const { runner, start, printed, ended, folder } = rig({}, { parallelism: 1 });
    const first = await start('echo up; until [ -e go ]; do sleep 0.02; done; echo 1 >> order');
    const [second, third, fourth] = [
      await start('echo 2 >> order'),
      await start('echo 3 >> order'),
      await start('echo 4 >> order'),
    ];
    await printed(first);
    expect(await runner.inspect(second)).toMatchObject({ status: 'pending' });
    await runner.stop(third, 'cancelled');
    writeFileSync(join(folder, 'go'), '');
    await ended(fourth);
    expect(readFileSync(join(folder, 'order'), 'utf8')).toBe('1\n2\n4\n');
    expect((await ended(third))?.exit?.cause).toBe('stopped');
  });

  test("a warm step's output is found whole, although the log holds it in pieces", async () => {
    const { run, runner } = rig();
    const print = `printf '%s "' $LEEWARD_OUTPUT; head -c 1000000 /dev/zero | tr '\\0' x; echo '"'`;
    const { launch } = await run(print, { hasOutput: true });
    const { lines } = await runner.findOutput(launch, MARKER, 0);
    expect(lines.map(({ length }) => length)).toEqual([`${MARKER} ""`.length + 1_000_000]);
  });

  test('an output is found after a flood, and is incomplete until the task stops', async () => {
    const { runner, start, ended, folder } = rig();
    const flood = 'yes "a line of the flood" | head -n 300000; head -c 20000000 /dev/zero | tr "\\0" x';
    const launch = await start(`until [ -e go ]; do sleep 0.02; done; ${flood}; echo "$LEEWARD_OUTPUT" 7; echo bye`);
    expect(await runner.findOutput(launch, MARKER, 0)).toEqual({ lines: [], complete: false });
    writeFileSync(join(folder, 'go'), '');
    await ended(launch);
    const { lines, complete } = await runner.findOutput(launch, MARKER, 0);
    expect([lines.map((line) => line.replace(/^x+/, '')), complete]).toEqual([[`${MARKER} 7`], true]);
  });
});

describe('stopping', () => {
  const DETACH = `${process.execPath} -e "console.log(child_process.spawn('sleep', ['600'], { detached: true }).pid)"`;

  test('takes children, orphans and those that left the group, and exit 0 is then no success', async () => {
    const { runner, start, printed, ended } = rig();
    const launch = await start(`trap 'exit 0' TERM; echo $$; (sleep 600 & echo $!); ${DETACH} & wait`);
    const pids = await printed(launch, 3);
    expect(alive(pids)).toHaveLength(3);
    await runner.stop(launch, 'It timed out.');
    await runner.stop(launch, 'Again.');
    expect((await ended(launch))?.exit).toMatchObject({ cause: 'stopped', exitCode: 0, detail: 'It timed out.' });
    expect(alive(pids)).toEqual([]);
  });

  test('kills what ignores TERM', async () => {
    const { runner, start, printed, ended } = rig({}, { stopGraceMs: 50 });
    const launch = await start("trap '' TERM; echo $$; sleep 600");
    await printed(launch);
    await runner.stop(launch, 'cancelled');
    expect((await ended(launch))?.exit).toMatchObject({ cause: 'stopped', exitCode: 137 });
  });

  test('what a task leaves in the background ends with it', async () => {
    const { log, exit } = await rig().run('sleep 600 & echo $!');
    expect(exit).toMatchObject({ cause: 'exited', exitCode: 0 });
    await expect.poll(() => alive(log), PATIENTLY).toEqual([]);
  });

  test('if the supervisor is killed, its tasks are stopped and lost, and a new one takes over', async () => {
    const { runner, start, printed, ended, run } = rig();
    const launch = await start('echo $PPID; echo $$; exec sleep 600');
    const [supervisor, task = ''] = await printed(launch, 2);
    await expect.poll(async () => (await runner.inspect(launch)).status, PATIENTLY).toBe('running');
    process.kill(Number(supervisor), 'SIGKILL');
    expect((await ended(launch))?.exit?.cause).toBe('lost');
    expect(alive([task])).toEqual([]);
    expect((await run('true')).exit?.exitCode).toBe(0);
  });
});
