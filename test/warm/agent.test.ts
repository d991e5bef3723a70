// The built agent, installed and started as on AWS, with the test in Leeward's place.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { identify, MARK_VARIABLE } from '../../lib/agent/process/processes';
import { Steps } from '../../lib/agent/steps';
import type { Step } from '../../lib/engine/fleet/protocol';
import { agentEntryPoint } from '../../lib/spec/deploy/agent-volume';
import { LIMITS } from '../../lib/spec/limits';
import { build, scratch, writeFiles } from '../local/support';
import { installUnder, MARKER, outputOf, Services, startAgent } from './agent-rig';

const root = scratch({}, afterAll);

beforeAll(async () => {
  build('agent');
  const services = await new Services().open();
  expect(await installUnder(root, services).finally(() => services.close())).toEqual({ code: 0, errors: '' });
});

test('the installer refuses an agent that is not the one deployed', async () => {
  const [folder, services] = [scratch(), await new Services().open()];
  onTestFinished(() => services.close());
  expect(await installUnder(folder, services, '0')).toEqual({
    code: 1,
    errors: expect.stringContaining('not the agent'),
  });
  expect(readdirSync(join(folder, 'leeward-agent'))).toEqual([]);
});

describe('in an image with no shell or libc, as a user who is not root', () => {
  /** The only program in the root is the agent's own Node. The starter gives it its variables as arguments. */
  const script = (code: string) => [...agentEntryPoint('/leeward-agent/').slice(0, -1), '--eval', code];
  const variables = {
    NODE_OPTIONS: '--require /absent.js',
    LD_LIBRARY_PATH: '/absent',
    AWS_ACCESS_KEY_ID: 'the-images-own',
    AWS_REGION: 'eu-west-3',
    NOTE: 'a=b\nc é',
  };

  test("a step gets the image's variables, its file and a scratch folder, and the agent gets none of them", async () => {
    writeFiles(root, { 'package.json': '{"type":"module"}', 'etc/ssl/openssl.cnf': '[broken' });
    const agent = await startAgent(root, { isBare: true, variables });
    agent.services.objects.set('files/a', '\uFEFFé 😀');
    const end = await agent.run({
      files: [{ path: '/leeward-files/a', blob: 'files/a' }],
      command: script(`
        const env = Object.fromEntries(process.argv.slice(2).map((text) => text.split(/=(.*)/s, 2)));
        const ofAgent = (name) => fs.readFileSync('/proc/' + process.ppid + '/' + name, 'utf8').replaceAll('\\0', '');
        fs.writeFileSync(env.TMPDIR + '/note', '');
        console.log(env.LEEWARD_OUTPUT, JSON.stringify({
          env, user: process.getuid(), root: fs.readdirSync('/'), file: fs.readFileSync('/leeward-files/a', 'utf8'),
          agent: [ofAgent('environ'), ofAgent('cmdline')],
        }));`),
    });
    expect(end.exit).toMatchObject({ cause: 'exited', exitCode: 0 });
    expect(outputOf(end)).toEqual({
      env: expect.objectContaining({ ...variables, AWS_CONTAINER_CREDENTIALS_FULL_URI: expect.any(String) }),
      user: 1000,
      root: ['dev', 'etc', 'leeward-agent', 'leeward-files', 'leeward-scratch', 'package.json', 'proc'],
      file: '\uFEFFé 😀',
      agent: ['', expect.stringMatching(/^[^=]*leeward-agent$/)],
    });
    expect(end.outputLines?.join()).not.toContain('LEEWARD_AGENT');
    expect((await agent.run('true')).exit).toMatchObject({
      cause: 'configuration',
      detail: expect.stringContaining('needs /bin/sh'),
    });
    expect(await agent.finish()).toBe(0);
    expect(agent.logOf(end.id)).toEqual(end.outputLines);
  });

  test('a process that has shed every sign of its step has the container retired', async () => {
    const agent = await startAgent(root, { isBare: true });
    const [program, ...args] = script('setTimeout(() => {}, 60_000)');
    const options = "{ detached: true, env: {}, stdio: 'ignore' }";
    const end = await agent.run({
      command: script(`child_process.spawn('${program}', ${JSON.stringify(args)}, ${options}).unref()`),
    });
    expect(end.exit).toMatchObject({ exitCode: 0 });
    expect(await agent.exited).toBe(0);
    expect(agent.services.calls.at(-1)).toMatchObject({ retiring: true });
  });
});

test("a command follows the container's entry point, and one that is absent says so", async () => {
  const agent = await startAgent(root, { settings: { entryPoint: ['echo', MARKER] } });
  expect(outputOf(await agent.run({ command: ['"a  b"'] }))).toBe('a  b');
  expect((await agent.run('echo oops > /dev/stderr; exit 3')).exit).toMatchObject({ cause: 'exited', exitCode: 3 });
  const without = await startAgent(root);
  expect((await without.run({ command: ['--flag'] })).exit).toMatchObject({
    cause: 'configuration',
    detail: expect.stringMatching(/"--flag" could not be started.*set entryPoint/),
  });
});

test("a step leads a process group of its own, in the image's working directory", async () => {
  const agent = await startAgent(root);
  const end = await agent.run('echo "$LEEWARD_OUTPUT [$$, $(cut -d" " -f5 /proc/$$/stat), \\"$(pwd -P)\\"]"');
  const [pid, group, folder] = outputOf(end) as unknown[];
  expect([group, folder]).toEqual([pid, realpathSync(root)]);
});

test('nothing of one step reaches the next, and no other process is touched', async () => {
  const agent = await startAgent(root);
  const bystander = spawn('sleep', ['60']);
  onTestFinished(() => void bystander.kill());
  const first = await agent.run({
    shell: true,
    environment: { FIRST: 'set' },
    command: [
      `sleep 60 & a=$!; setsid sleep 60 > /dev/null 2>&1 & b=$!; setsid env -i sleep 60 & c=$!
       for pid in $b $c; do until [ "$(cat /proc/$pid/comm)" = sleep ]; do :; done; done
       touch "$TMPDIR/note"; echo "$LEEWARD_OUTPUT [\\"$TMPDIR\\", $a, $b, $c]"`,
    ],
  });
  const [folder, ...pids] = outputOf(first) as [string, ...number[]];
  expect(pids.map(identify)).toEqual([undefined, undefined, undefined]);
  expect(existsSync(folder)).toBe(false);
  expect(outputOf(await agent.run('echo "$LEEWARD_OUTPUT \\"$FIRST$(ls "$TMPDIR")\\""'))).toBe('');
  expect(identify(bystander.pid ?? -1)).toBeDefined();
});

test('secrets are masked in the log and left in the output, and their files last as long as the step', async () => {
  const agent = await startAgent(root, { variables: { PORT: '5432' }, settings: { secrets: ['PORT'] } });
  agent.services.secrets.set('customers/acme', 'made-up-token');
  const secretFiles = [{ path: '/leeward-files/secret-a', name: 'customers/acme' }];
  const command = ['cat /leeward-files/secret-a; echo; echo "$LEEWARD_OUTPUT 1$PORT"'];
  const end = await agent.run({ shell: true, command, secretFiles });
  expect([outputOf(end), readdirSync(join(root, 'leeward-files'))]).toEqual([15432, []]);

  agent.services.secrets.clear();
  expect((await agent.run({ shell: true, command, secretFiles })).exit).toMatchObject({
    cause: 'missing_secret',
    detail: expect.stringContaining('"customers/acme" could not be read. ResourceNotFoundException'),
  });
  const files = [{ path: '/leeward-files/a', blob: 'files/absent' }];
  expect((await agent.run({ command: ['true'], files })).exit.cause).toBe('failed_to_start');
  await agent.finish();
  expect(agent.logOf(end.id)).toEqual(['***', `${MARKER} 1***`]);
});

test('an output of 4 MiB arrives whole, one byte more is not cut to fit, and a trace of it does not count', async () => {
  const agent = await startAgent(root);
  const printing = (bytes: number) =>
    `echo "+ $LEEWARD_OUTPUT 1"; printf '%s "' $LEEWARD_OUTPUT; head -c ${bytes - 2} /dev/zero | tr '\\0' x; echo '"'`;
  const lengthOf = async (bytes: number) =>
    (await agent.run(printing(bytes))).outputLines?.map(({ length }) => length - MARKER.length - 1);
  expect(await lengthOf(LIMITS.agentOutputBytes)).toEqual([LIMITS.agentOutputBytes]);
  expect(await lengthOf(2 * LIMITS.agentOutputBytes)).toEqual([LIMITS.agentOutputBytes + 1]);
});

test('a log is live, holds up no later step while CloudWatch is silent, and is whole at the exit', async () => {
  const agent = await startAgent(root);
  const gate = scratch();
  const live = agent.give(`echo early; until [ -e ${gate}/go ]; do sleep 0.02; done; seq 25000; printf last`);
  await expect.poll(() => agent.logOf(live)).toEqual(['early']);
  let recover = () => {};
  agent.services.logsAreUp = new Promise<void>((resolve) => {
    recover = resolve;
  });
  writeFiles(gate, { go: '' });
  const [next, silent] = [await agent.run('echo next'), await agent.run('true')];
  const exited = agent.finish();
  await expect.poll(() => agent.services.calls.length).toBeGreaterThan(4);
  recover();
  expect(await exited).toBe(0);
  const numbers = Array.from({ length: 25_000 }, (_, at) => String(at + 1));
  expect([live, next.id, silent.id].map(agent.logOf)).toEqual([['early', ...numbers, 'last'], ['next'], undefined]);
});

test('a step past its timeout is stopped, killed if it stays, and its container retired', async () => {
  const agent = await startAgent(root, { settings: { stopGraceMs: 100 } });
  expect((await agent.run('true', 2 ** 32)).exit).toMatchObject({ cause: 'exited', exitCode: 0 });
  const end = await agent.run("trap '' TERM; sleep 60", 300);
  expect(end.exit).toMatchObject({ cause: 'timeout', exitCode: 137 });
  expect(await agent.exited).toBe(0);
});

// ECS sends the image's STOPSIGNAL. PostgreSQL's is SIGINT, nginx's SIGQUIT, HAProxy's SIGUSR1 and Apache's SIGWINCH.
test.each(['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGUSR1', 'SIGWINCH'] as const)(
  "%s stops the step, whose ending is left to ECS's report, and sends the last of its log",
  async (signal) => {
    const agent = await startAgent(root);
    const token = agent.give("trap 'echo tidied; exit 0' TERM; echo begun; sleep 60 & wait");
    await expect.poll(() => agent.logOf(token)).toEqual(['begun']);
    agent.child.kill(signal);
    await expect.poll(() => agent.child.exitCode ?? agent.child.signalCode).not.toBeNull();
    expect(await agent.exited).toBe(0);
    expect(agent.logOf(token)).toEqual(['begun', 'tidied']);
    expect(agent.services.calls.at(-1)).toMatchObject({ ended: [], running: token, retiring: true });
  },
);

test('the agent listens on no port', async () => {
  const agent = await startAgent(root);
  await agent.run('echo begun');
  const portsOf = (pid: number | undefined) => {
    const open = execFileSync('find', [`/proc/${pid}/fd`, '-ignore_readdir_race', '-printf', '%l\n']).toString();
    const sockets = ['tcp', 'tcp6']
      .map((table) => `/proc/${pid}/net/${table}`)
      .flatMap((path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n') : []))
      .map((line) => line.trim().split(/\s+/));
    const LISTENING = '0A';
    return sockets.filter((fields) => fields[3] === LISTENING && open.includes(`socket:[${fields[9]}]`));
  };
  // This process listens for the agent's calls.
  expect(portsOf(process.pid)).not.toEqual([]);
  expect(portsOf(agent.child.pid)).toEqual([]);
});

test('Python steps share one import, ask Leeward questions, and can choose the signal that stops them', async () => {
  const PYTHONPATH = scratch({
    'steps.py': `
import os, subprocess, time
from leeward._channel import ask
def first():
    child = subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return [os.getppid(), child.pid, ask({'about': 1})]
def stopped():
    try:
        print(os.getppid())
        time.sleep(60)
    except KeyboardInterrupt:
        print('interrupted')
`,
  });
  const agent = await startAgent(root, { variables: { PYTHONPATH, PYTHONUNBUFFERED: '1' } });
  const { id, exit } = await agent.run({ python: { function: 'steps:first', arguments: { text: '{}' } } });
  const [server, leftover, reply] = JSON.parse(exit.result && 'returned' in exit.result ? exit.result.returned : '');
  expect([identify(leftover), reply]).toEqual([undefined, { answer: [id, { about: 1 }] }]);

  const token = agent.give({ python: { function: 'steps:stopped', arguments: { text: '{}' }, stopSignal: 'SIGINT' } });
  await expect.poll(() => agent.logOf(token)).toEqual([String(server)]);
  agent.child.kill('SIGTERM');
  await agent.exited;
  expect(agent.logOf(token)).toEqual([String(server), 'interrupted']);
});

test('when memory runs out, the kernel is to kill a command or a function before the agent', async () => {
  const score = '/proc/self/oom_score_adj';
  const PYTHONPATH = scratch({ 'steps.py': `def score(): return int(open('${score}').read())` });
  const agent = await startAgent(root, { variables: { PYTHONPATH } });
  const command = await agent.run(`echo "$LEEWARD_OUTPUT $(cat ${score})"`);
  const { exit } = await agent.run({ python: { function: 'steps:score', arguments: { text: '{}' } } });
  expect([outputOf(command), exit.result]).toEqual([1000, { returned: '1000' }]);
  expect(readFileSync(`/proc/${agent.child.pid}/oom_score_adj`)).toEqual(readFileSync(score));
});

test("a step during which the kernel's count of kills rose ran out of memory, whatever its exit code", async () => {
  const folder = `${scratch()}/`;
  // This has the variable put back after the test.
  vi.stubEnv(MARK_VARIABLE, '');
  const counts = [0, 0, 0, 1];
  const unused = () => expect.unreachable();
  const steps = new Steps(
    {
      ...{ folders: { agent: folder, scratch: folder, files: folder }, pythonLibrary: folder },
      ...{ environment: {}, entryPoint: [], secrets: [], stopGraceMs: 0 },
    },
    {
      ...{ getBlob: unused, getSecret: unused, ask: unused, terminated: new AbortController().signal },
      openLog: () => ({ write() {}, close() {} }),
      memoryKills: () => counts.shift() ?? 0,
    },
  );
  const step = { id: 'a', request: { token: 'a', shell: true, command: [':'], environment: {}, files: [] } };
  const cause = async () => (await steps.run(step as unknown as Step)).exit.cause;
  expect([await cause(), await cause()]).toEqual(['exited', 'out_of_memory']);
});
