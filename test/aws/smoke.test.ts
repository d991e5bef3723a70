import { expect, test } from 'vitest';
import { smokeTest } from '../../lib/aws/smoke/smoke';
import { type Heard, isComplete, judge, judgeWarmChain } from '../../lib/aws/smoke/smoke-checks';

// The rehearsal runs the command itself. These show that each check can fail alone.

const base = { dagId: 'leeward_smoke.probes', runId: 'r', summary: '', url: '', at: 0 };
const run = (fields: Partial<Heard>): Heard => ({ ...base, type: 'Run State Change', ...fields });
const task = (instance: string, fields: Partial<Heard> = {}): Heard => ({
  ...base,
  type: 'Task State Change',
  instance,
  state: 'success',
  ...fields,
});
const HEALTHY = {
  started: run({ state: 'running' }),
  tick: run({ dagId: 'leeward_smoke.tick', state: 'success' }),
  exit: task('exit', { state: 'failed', cause: 'exited', message: 'It exited with code 3.' }),
  timers: task('timer_20'),
  file: task('file'),
  intact: task('intact'),
  timeout: task('timeout', { state: 'failed', cause: 'timeout' }),
  ended: run({ state: 'failed', summary: "'exit' failed." }),
};

test.each<[Record<string, Heard | undefined>, string[]]>([
  [{}, []],
  [{ second: run({ runId: 'another', state: 'running' }) }, ['An event, sent twice']],
  [{ tick: undefined }, ['A schedule']],
  [{ timers: undefined }, ['A chain']],
  [{ exit: task('exit', { state: 'failed', cause: 'image_pull' }) }, ['Fargate runs']],
  [{ exit: task('exit', { state: 'failed', cause: 'quota' }) }, ['Fargate runs', "ECS's events"]],
  [
    { exit: undefined, timeout: task('timeout', { state: 'failed', cause: 'image_pull' }) },
    ['Fargate runs', "ECS's events", 'A timeout'],
  ],
  [{ exit: { ...HEALTHY.exit, at: 200_000 } }, ["ECS's events"]],
  [{ exit: undefined, warm: task('warm_1', { state: 'failed', cause: 'exited' }) }, ['Fargate runs', "ECS's events"]],
  [{ file: task('file', { state: 'failed' }), intact: undefined }, ['An output', 'A 50 KB value']],
  [{ timeout: task('timeout') }, ['A timeout']],
  [{ ended: run({ state: 'success' }) }, ['The failure']],
])('case %#: only the checks concerned fail', (changes, expected) => {
  const heard = Object.values({ ...HEALTHY, ...changes }).filter((event) => event !== undefined);
  const failed = judge(heard).filter(({ problem }) => problem !== undefined);
  expect(failed.map(({ check }) => check)).toEqual(expected.map((start) => expect.stringContaining(start)));
});

test("it waits for every probe, even if the run's ending comes first", () => {
  const heard = Object.values(HEALTHY);
  expect([isComplete(heard), isComplete(heard.filter((event) => event !== HEALTHY.intact))]).toEqual([true, false]);
});

test('a warm chain holds only if every step ran, and sooner than containers could have started', () => {
  const chain = (gap: number) =>
    Object.fromEntries(
      Array.from({ length: 10 }, (_, n) => [`warm_${n + 1}`, { state: 'success', output: n * (gap + n) }]),
    );
  expect(judgeWarmChain(chain(100))).toEqual({
    check: expect.any(String),
    measured: expect.stringMatching(/109 ms at the median, and 117 ms at most/),
  });
  expect(judgeWarmChain(chain(30_000)).problem).toContain('30009 ms');
  const broken = { ...chain(100), warm_3: { state: 'failed', error: 'Its agent could not reach Leeward.' } };
  expect(judgeWarmChain(broken).problem).toMatch(/warm_3 .* could not reach/);
});

test('a deploy that fails is reported, and its stack is destroyed', async () => {
  const findings = await smokeTest({
    installation: 'absent',
    appFile: 'smoke.js',
    say: () => {},
    access: {},
    readRun: async () => ({ tasks: {} }),
    async cdk(command) {
      if (command === 'deploy') throw new Error('No such parameter');
    },
  });
  expect(findings).toEqual([
    { check: 'A stack registers its DAGs', problem: 'No such parameter' },
    { check: 'The stack is deleted' },
  ]);
});
