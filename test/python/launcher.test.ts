import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { packFolder } from '../../cdk/registration/packed-folder';
import { identify } from '../../lib/agent/process/processes';
import { FILES_DIRECTORY } from '../../lib/engine/launch';
import { folderBlob } from '../../lib/spec/python';
import { build, PATIENTLY, scratch } from '../local/support';
import { pythonRig, source } from './support';

beforeAll(() => build('cli'));

test('a module is imported once, and no step sees what another changed', async () => {
  const { call, folder } = pythonRig({
    'jobs.py': `
      import os, random
      print("importing")
      seen = []

      def change(item):
          before = [list(seen), os.environ.get("LEFT"), os.environ.get("LEEWARD_MAP_INDEX"), os.getcwd()]
          seen.append(item)
          os.environ["LEFT"] = "behind"
          os.chdir("/")
          return {"before": before, "drawn": random.random()}

      async def later():
          import asyncio
          await asyncio.sleep(0)
          return "awaited"`,
  });
  const first = await call('jobs:change', { item: 1 }, { environment: { LEEWARD_MAP_INDEX: '4' } });
  const second = await call('jobs:change', { item: 2 });
  expect([first.log, second.log]).toEqual([['importing'], []]);
  expect(first.value.before).toEqual([[], null, '4', folder]);
  expect(second.value.before).toEqual([[], null, null, folder]);
  expect(second.value.drawn).not.toBe(first.value.drawn);
  expect(await call('jobs:later')).toMatchObject({ value: 'awaited', log: [] });
  expect(readdirSync(folder)).toEqual(['jobs.py']);
});

test('a saved file is picked up, though it is a helper of the same size, or was broken', async () => {
  const { call, write } = pythonRig({ 'jobs.py': 'from helper import N\ndef get(): return N', 'helper.py': 'N = 1' });
  expect((await call('jobs:get')).value).toBe(1);
  write({ 'helper.py': 'N = 2' });
  expect((await call('jobs:get')).value).toBe(2);
  write({ 'helper.py': 'N = (' });
  expect((await call('jobs:get')).error).toMatch(/^SyntaxError: .*helper\.py, line 1/);
  write({ 'helper.py': 'print("importing"); N = 3' });
  expect((await call('jobs:get')).value).toBe(3);
  expect(await call('jobs:get')).toMatchObject({ value: 3, log: [] });
});

test.each([
  ['reads LEEWARD_DS', 'value = os.environ["LEEWARD_DS"]', 'value', ['a', 'b']],
  ['reads LEEWARD_DS', 'import leeward; value = leeward.context.ds', 'value', ['a', 'b']],
  ['reads the whole environment', 'value = dict(os.environ)', 'value["LEEWARD_DS"]', ['a', 'b']],
  ['seeds random numbers', 'random.seed(1)', 'random.random()', [0.13436424411240122, 0.13436424411240122]],
  ['leaves a file or a connection open', 'file = open(__file__)', 'file.read(6)', ['import', 'import']],
  ['reads TMPDIR', 't = tempfile.TemporaryDirectory()', 'os.path.isdir(t.name)', [true, true]],
  ['starts a thread', 'pool = ThreadPoolExecutor(1); pool.submit(int).result()', 'pool.submit(int).result()', [0, 0]],
])('a module whose import %s behaves as in a new process: %s', async (reason, statement, expression, expected) => {
  const imports = 'import os, random, tempfile\nfrom concurrent.futures import ThreadPoolExecutor';
  const { call } = pythonRig({ 'jobs.py': `${imports}\n${statement}\ndef get(): return ${expression}` });
  const first = await call('jobs:get', {}, { environment: { LEEWARD_DS: 'a' } });
  const second = await call('jobs:get', {}, { environment: { LEEWARD_DS: 'b' } });
  expect([first.value, second.value]).toEqual(expected);
  expect(first.log).toEqual([`[Leeward imports jobs again for each step, because its import ${reason}.]`]);
});

const TRACER = `
  import os, threading
  os.register_at_fork(after_in_child=lambda: threading.Thread(target=threading.Event().wait, daemon=True).start())`;

test.each([
  ['does nothing', ''],
  ['starts a thread in each fork, as a tracer does', TRACER],
])('a sitecustomize that %s changes nothing', async (_, sitecustomize) => {
  const { call, folder } = pythonRig({
    'sitecustomize.py': sitecustomize,
    'lib/site-packages/library.py': 'print("library")',
    'plain.py': 'print("importing")\ndef get(): return 1',
    'dated.py': 'import library, os\nDS = os.environ["LEEWARD_DS"]\ndef get(): return DS',
  });
  const PYTHONPATH = `${folder}:${folder}/lib/site-packages`;
  // A new __pycache__ would look like a newly installed package.
  const environment = { PYTHONPATH, PYTHONDONTWRITEBYTECODE: '1', LEEWARD_DS: 'a' };
  const second = (name: string) => call(name, {}, { environment }).then(() => call(name, {}, { environment }));
  expect(await second('plain:get')).toMatchObject({ value: 1, log: [] });
  expect(await second('dated:get')).toMatchObject({ value: 'a', log: [] });
  expect((await second('absent:get')).error).toBe("ModuleNotFoundError: No module named 'absent'");
});

test('a step runs even where nothing can be shared', async () => {
  const { call, folder } = pythonRig({
    // So it is on a system with no /dev/fd.
    'sitecustomize.py': `
      import os
      plain = os.listdir
      os.listdir = lambda path: plain("/absent" if path == "/dev/fd" else path)`,
    'jobs.py': 'def get(): return 1',
  });
  expect((await call('jobs:get', {}, { environment: { PYTHONPATH: folder } })).value).toBe(1);
});

test("an import sees the task's own variables", async () => {
  const { call } = pythonRig({ 'jobs.py': 'import os\nSHOP = os.environ["SHOP"]\ndef get(): return SHOP' });
  const calls = ['north', 'south'].map((SHOP) => call('jobs:get', {}, { environment: { SHOP } }));
  expect((await Promise.all(calls)).map(({ value }) => value)).toEqual(['north', 'south']);
});

test('an exception is the cause, at the last line that is the user’s, without secrets', async () => {
  const secret = 'correct-horse-battery';
  const files = {
    'jobs.py': `
      import json, os, sys, leeward
      def parse():
          json.loads("")
      def leak(padding):
          raise ValueError("x" * padding + os.environ["TOKEN"])
      def give(): return {"token": os.environ["TOKEN"]}
      def say(name): raise getattr(leeward, name)("because")
      def leave(code): sys.exit(code)
      def vanish(): os._exit(0)
      def crash(): os.kill(os.getpid(), 9)`,
  };
  const { call } = pythonRig(files, { secrets: { TOKEN: secret } });
  const parsed = await call('jobs:parse');
  expect(parsed.error).toBe('JSONDecodeError: Expecting value: line 1 column 1 (char 0) (jobs.py, line 3, in parse)');
  expect(parsed.log[1]).toMatch(/jobs\.py", line 3, in parse$/);
  // The second would be cut in half if it were shortened before it was masked.
  for (const padding of [0, 990]) {
    const leaked = await call('jobs:leak', { padding });
    expect(leaked.error).toMatch(/^ValueError: .*\(jobs\.py, line 5, in leak\)$/);
    expect(JSON.stringify(leaked)).not.toContain(secret.slice(0, 7));
  }
  expect((await call('jobs:give')).error).toMatch(/^InvalidOutput: The result holds a secret/);
  for (const name of ['Skip', 'NotReady', 'Fail'])
    expect(await call('jobs:say', { name })).toMatchObject({ error: `Leeward${name}: because`, log: [] });
  expect((await call('jobs:leave', { code: 3 })).exit).toEqual({
    cause: 'exited',
    exitCode: 3,
    at: expect.any(Number),
  });
  expect((await call('jobs:leave', { code: 0 })).value).toBeNull();
  expect((await call('jobs:vanish')).error).toMatch(/ended before the function had returned/);
  expect((await call('jobs:crash')).exit).toMatchObject({ exitCode: 137, detail: 'It was killed by SIGKILL.' });
  expect((await call('jobs:parse', { day: 1 })).error).toBe(
    "TypeError: parse() got an unexpected keyword argument 'day'",
  );
  expect((await call('absent:f')).error).toBe("ModuleNotFoundError: No module named 'absent'");
});

test('a module that exits as it is imported is no success, since its function never ran', async () => {
  const { call } = pythonRig({ 'jobs.py': 'import sys\ndef get(): return 1\nsys.exit(0)' });
  expect((await call('jobs:get')).error).toMatch(/^ImportError: .*never called.*\(jobs\.py, line 3, in <module>\)$/);
});

test('a step ends as a process does: threads finish, exit handlers run, files are flushed, and its children die', async () => {
  const { call, folder } = pythonRig({
    'jobs.py': `
      import atexit, subprocess, threading
      def run():
          global kept
          kept = open("unclosed.txt", "w")
          kept.write("whole")
          atexit.register(print, "at exit")
          threading.Timer(0.05, print, ["thread"]).start()
          subprocess.run("echo child > /dev/stderr", shell=True)
          return subprocess.Popen(["sleep", "600"]).pid`,
  });
  const { value, log } = await call('jobs:run');
  expect([...log].sort()).toEqual(['at exit', 'child', 'thread']);
  expect(readFileSync(join(folder, 'unclosed.txt'), 'utf8')).toBe('whole');
  await expect.poll(() => identify(value), PATIENTLY).toBeUndefined();
});

const WAITS = `
  import os, time
  def wait():
      try:
          print(os.getpid(), os.getppid())
          time.sleep(600)
      except KeyboardInterrupt:
          print("interrupted")
          raise`;

test('a stop reaches only its own step, as the signal that the step chose, and also ends an import', async () => {
  const { begin, printed, ended, runner } = pythonRig({
    'jobs.py': WAITS,
    'slow.py': 'import os, time\nprint(os.getpid())\ntime.sleep(600)',
  });
  const [plain, chosen, importing] = [
    await begin('jobs:wait'),
    await begin('jobs:wait', {}, { call: { stopSignal: 'SIGINT' } }),
    await begin('slow:f'),
  ];
  const [, other, importer] = (await Promise.all([plain, chosen, importing].map((each) => printed(each)))).map(
    ([line = '']) => Number.parseInt(line, 10),
  );
  await runner.stop(plain, 'test');
  expect((await ended(plain))?.exit).toMatchObject({ cause: 'stopped', exitCode: 143 });
  expect(identify(other as number)).toBeDefined();
  await Promise.all([chosen, importing].map((each) => runner.stop(each, 'test')));
  for (const each of [chosen, importing]) expect((await ended(each))?.exit?.cause).toBe('stopped');
  expect((await printed(chosen))[1]).toBe('interrupted');
  await expect.poll(() => identify(importer as number), PATIENTLY).toBeUndefined();
});

test('if the launcher is killed its step is lost and ended, and the next step gets a new one', async () => {
  const { begin, printed, ended, call } = pythonRig({ 'jobs.py': `${source(WAITS)}\ndef one(): return 1` });
  const launch = await begin('jobs:wait');
  const [step = 0, server = 0] = ((await printed(launch))[0] ?? '').split(' ').map(Number);
  process.kill(server, 'SIGKILL');
  expect((await ended(launch))?.exit?.cause).toBe('lost');
  await expect.poll(() => identify(step), PATIENTLY).toBeUndefined();
  expect((await call('jobs:one')).value).toBe(1);
});

test('the launcher ends with its supervisor', async () => {
  const { call, launcher } = pythonRig({ 'jobs.py': 'from os import getppid' });
  const { value: server } = await call('jobs:getppid');
  expect(identify(server)).toBeDefined();
  await launcher.close('test');
  await expect.poll(() => identify(server), PATIENTLY).toBeUndefined();
});

test('large arguments, files and results arrive whole, and each step has its own log', async () => {
  const { call, blobs } = pythonRig({
    'jobs.py': `
      def echo(text, path): return [text, open(path, encoding="utf-8").read()]
      def flood(name):
          for line in range(900): print(name * 500, line)`,
  });
  const text = 'é"\\\n🐈'.repeat(300_000);
  const [args, file] = [`${FILES_DIRECTORY}args`, `${FILES_DIRECTORY}file`];
  await blobs.put('args', JSON.stringify({ text, path: file }));
  await blobs.put('file', 'contents');
  const files = [
    { path: args, blob: 'args' },
    { path: file, blob: 'file' },
  ];
  const { value } = await call('jobs:echo', {}, { call: { arguments: { path: args } }, files });
  expect([value[0] === text, value[1]]).toEqual([true, 'contents']);
  const floods = ['a', 'b', 'c'].map(async (name) => {
    const { log } = await call('jobs:flood', { name });
    expect(log).toEqual(Array.from({ length: 900 }, (_, line) => `${name.repeat(500)} ${line}`));
  });
  await Promise.all(floods);
});

test('a folder travels as a blob, a preload runs once, and any thread can ask a question', async () => {
  const travelling = scratch({
    'own/step.py': source(`
      from concurrent.futures import ThreadPoolExecutor
      from leeward._channel import ask
      def preload(word): print(word)
      def run():
          return list(ThreadPoolExecutor(4).map(lambda _: ask({"type": "nonsense"}), range(8)))`),
    '.env': 'PRIVATE=1',
  });
  const { call, blobs, state } = pythonRig({});
  const { hash, text } = packFolder(travelling);
  await blobs.put(folderBlob(hash), text);
  const more = { call: { folder: hash, preload: { function: 'own.step:preload', arguments: { word: 'once' } } } };
  const [first, second] = [await call('own.step:run', {}, more), await call('own.step:run', {}, more)];
  expect([first.log, second.log]).toEqual([['once'], []]);
  expect(second.value).toEqual(Array(8).fill({ refused: expect.any(String) }));
  expect(existsSync(join(state, 'folders', hash, '.env'))).toBe(false);
});

test('a machine with no Python says so', async () => {
  const { call } = pythonRig({}, { environment: { PATH: scratch(), VIRTUAL_ENV: scratch() } });
  expect((await call('jobs:f')).exit).toMatchObject({
    cause: 'configuration',
    detail: expect.stringContaining('no python3'),
  });
});
