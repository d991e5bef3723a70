import { existsSync, readdirSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { packFolder } from '../../cdk/registration/packed-folder';
import { startChild } from '../../lib/agent/process/child';
import { identify } from '../../lib/agent/process/processes';
import { type ContainerRequest, FILES_DIRECTORY, type PythonRequest } from '../../lib/engine/launch';
import { LocalConnections } from '../../lib/local/store/connections';
import { type Plan, planFor } from '../../lib/local/supervisor/plan';
import { runPlan } from '../../lib/local/supervisor/run-plan';
import { folderBlob } from '../../lib/spec/python';
import { asset, docker, killSupervisor } from './docker';
import { build, filesHolding, PATIENTLY, scratch, writeFiles } from './support';

// No Docker engine takes part. A stand-in for the command runs the real launcher.

beforeAll(() => build('cli'));

const JOBS = `import os, signal, subprocess, sys, tempfile, time
from leeward._channel import ask
print("importing")
seen = []
def change(path):
  seen.append(1)
  print(os.environ["TOKEN"], list(ask({})))
  return [len(seen), os.environ["LEEWARD_DS"], open(path).read(), sys.stdin.read(), tempfile.mkstemp()[1]]
def divide(a=1): return 1 / a
def escape(): return subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=-3, stderr=-3).pid
def wait(deaf=False):
  if deaf: signal.signal(signal.SIGTERM, signal.SIG_IGN)
  print(os.getpid())
  time.sleep(600)`;

async function dockerJobs(...args: Parameters<typeof docker>) {
  const made = docker(...args);
  const { hash, text } = packFolder(
    scratch({ 'jobs.py': JOBS, 'own.py': 'import leeward\nds = leeward.context.ds.lower' }),
  );
  await made.blobs.put(folderBlob(hash), text);
  const step = (name: string, kwargs = {}, rest: Partial<ContainerRequest> = {}, call: Partial<PythonRequest> = {}) => {
    const python = { function: name, arguments: { text: JSON.stringify(kwargs) }, folder: hash, ...call };
    return [[], { python, ...rest }] as Parameters<typeof made.run>;
  };
  async function call(...given: Parameters<typeof step>) {
    const { exit, log, report } = await made.run(...step(...given));
    const value = exit?.result && 'returned' in exit.result ? JSON.parse(exit.result.returned) : undefined;
    return { exit, log, report, value };
  }
  /** Resolves once the step is asleep. */
  async function waiting(kwargs = {}, more: Partial<PythonRequest> = {}, lines = 2) {
    const launch = await made.start(...step('jobs:wait', kwargs, {}, more));
    return { launch, pid: Number((await made.printed(launch, lines)).at(-1)) };
  }
  return { ...made, step, call, waiting };
}

test('steps are forks in one container, each with its own memory, variables and files, until the supervisor ends', async () => {
  const image = asset({ 'requirements.txt': '' }, { generated: { dockerfile: 'FROM python', ignored: ['.env'] } });
  const secrets = { TOKEN: 'made-up-secret' };
  const { call, blobs, calls, launcher, leftovers, state } = await dockerJobs({
    image,
    secrets,
    entryPoint: ['unused'],
  });
  const path = `${FILES_DIRECTORY}ab/0`;
  const change = async (day: string) => {
    await blobs.put(day, `file ${day}`);
    return call('jobs:change', { path }, { environment: { LEEWARD_DS: day }, files: [{ path, blob: day }] });
  };
  const [first, second] = [await change('a'), await change('b')];
  expect([first.log.slice(1), second.log]).toEqual([['importing', "*** ['refused']"], ["*** ['refused']"]]);
  expect([first.value, second.value]).toEqual(['a', 'b'].map((day) => [1, day, `file ${day}`, '', expect.any(String)]));
  expect(existsSync(first.value.at(-1))).toBe(false);
  expect(second.report?.imageDigest).toBe('sha256:built');
  expect((await call('jobs:divide', { a: 0 })).exit?.result).toEqual({
    threw: 'ZeroDivisionError',
    message: 'division by zero (jobs.py, line 9, in divide)',
  });
  expect([calls('build').length, calls('create').length]).toEqual([1, 1]);
  expect(JSON.stringify(calls())).not.toContain('made-up-secret');
  expect([readdirSync(image.directory), filesHolding(state, 'made-up-secret')]).toEqual([['requirements.txt'], []]);
  await launcher.close('test');
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
});

test('a container serves an import that cannot be shared, but no new image, and no step after a leftover process', async () => {
  const { call, calls, engine } = await dockerJobs();
  const ds = async (LEEWARD_DS: string) => (await call('own:ds', {}, { environment: { LEEWARD_DS } })).value;
  expect([await ds('A'), await ds('B'), calls('create').length]).toEqual(['a', 'b', 1]);
  writeFiles(engine, { [encodeURIComponent('image alpine:3')]: '"sha256:rebuilt"' });
  expect([await ds('C'), calls('create').length]).toEqual(['c', 2]);
  const { value: daemon } = await call('jobs:escape');
  await expect.poll(() => identify(daemon), PATIENTLY).toBeUndefined();
  expect((await call('jobs:divide')).log).toEqual(['importing']);
});

test('steps at one time have a container each, and a stop sends its signal and then ends the container', async () => {
  const { waiting, runner, ended, printed, call, calls, leftovers } = await dockerJobs({}, { stopGraceMs: 3000 });
  const [polite, deaf] = await Promise.all([waiting({}, { stopSignal: 'SIGINT' }), waiting({ deaf: true })]);
  await Promise.all([polite, deaf].map(({ launch }) => runner.stop(launch, 'test')));
  for (const { launch, pid } of [polite, deaf]) {
    expect((await ended(launch))?.exit?.cause).toBe('stopped');
    await expect.poll(() => identify(pid), PATIENTLY).toBeUndefined();
  }
  expect((await printed(polite.launch)).at(-1)).toBe('KeyboardInterrupt');
  expect([(await call('jobs:divide')).value, calls('create').length, leftovers().length]).toEqual([1, 2, 1]);
});

test("Docker's failures, a missing Python and the memory limit are told from the step's own", async () => {
  const { call, leftovers } = await dockerJobs();
  const [refused, absent, large] = await Promise.all(
    [{ PRETEND_START_ERROR: 'unable to find user etl' }, { PATH: '/nowhere' }, { PRETEND_MIB: '600' }].map(
      (environment) => call('jobs:divide', {}, { environment: environment as never }),
    ),
  );
  expect(refused).toMatchObject({ exit: { cause: 'configuration' }, log: [expect.stringContaining('user etl')] });
  expect(absent?.exit?.detail).toContain('no python3');
  expect([large?.exit?.cause, leftovers()]).toEqual(['out_of_memory', []]);
});

test('a step in the foreground has a container of its own, which leaves its standard streams to a debugger', async () => {
  const { step, request, app, blobs, state, calls, leftovers } = await dockerJobs();
  const sources = { blobs, stateFolder: state, connections: new LocalConnections(state) };
  const plan = await planFor(request(...step('jobs:divide', { a: 4 })), app.latest, sources, {
    parallelism: 1,
    stopGraceMs: 1,
  });
  const foreground = { attached: startChild, stop: new AbortController().signal, running() {}, ask: async () => null };
  expect((await runPlan(plan as Plan, state, foreground)).result).toEqual({ returned: '0.25' });
  expect([calls('create')[0]?.at(-2), leftovers()]).toEqual(['once', []]);
});

test('when the supervisor is killed, its step is lost, and its busy and idle containers go', async () => {
  const { call, waiting, ended, leftovers, state } = await dockerJobs();
  await Promise.all([call('jobs:divide'), call('jobs:divide', {}, { environment: { OTHER: 'settings' } })]);
  const { launch, pid } = await waiting({}, {}, 1);
  expect(leftovers()).toHaveLength(2);
  killSupervisor(state);
  expect((await ended(launch))?.exit?.cause).toBe('lost');
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
  await expect.poll(() => identify(pid), PATIENTLY).toBeUndefined();
});
