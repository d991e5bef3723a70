import { expect, test } from 'vitest';
import { AwsError } from '../../lib/agent/aws/aws-calls';
import { CloudLogs } from '../../lib/agent/aws/cloud-logs';
import { LogsModel } from '../aws/stand-in/logs-model';

function cloudWatch() {
  const model = new LogsModel({ now: Date.now });
  const state = { refusal: undefined as AwsError | undefined, calls: 0, warnings: [] as string[] };
  const json = async <Reply>(_: string, target: string, input: object) => {
    state.calls += 1;
    if (state.refusal) throw state.refusal;
    return model[target.endsWith('CreateLogStream') ? 'createLogStream' : 'putLogEvents'](input as never) as Reply;
  };
  const logs = new CloudLogs({ json }, 'group', (text) => state.warnings.push(text));
  const print = (stream: string, ...lines: string[]) => {
    const sink = logs.open(stream);
    sink.write(lines);
    sink.close();
  };
  return {
    state,
    logs,
    print,
    linesOf: (stream: string) => model.streams.get(`group:${stream}`)?.map(({ message }) => message),
  };
}

test('long, wide and empty lines all fit what CloudWatch takes', async () => {
  const { logs, print, linesOf, state } = cloudWatch();
  const wide = '€'.repeat(256 * 1024);
  print('a', wide, '', wide, wide);
  await logs.flush();
  expect([linesOf('a'), state.warnings]).toEqual([[wide, ' ', wide, wide], []]);
});

test.each([
  ['throttling holds the next step back', new AwsError(400, 'ThrottlingException', 'Rate exceeded'), true],
  ['an outage does not hold the next step back', new AwsError(503, 'ServiceUnavailableException', 'Down'), false],
])('with many logs unsent, %s, and none is lost', async (_, refusal, holdsBack) => {
  const { logs, print, linesOf, state } = cloudWatch();
  state.refusal = refusal;
  const streams = Array.from({ length: 60 }, (_, at) => String(at));
  for (const stream of streams) print(stream, stream);
  await expect.poll(() => state.calls).toBeGreaterThanOrEqual(streams.length);
  const room = logs.room().then(() => false);
  expect(await Promise.race([room, new Promise((resolve) => setImmediate(resolve, true))])).toBe(holdsBack);
  state.refusal = undefined;
  await Promise.all([room, logs.flush()]);
  expect(streams.flatMap((stream) => linesOf(stream))).toEqual(streams);
});

test('a log that is refused for good is given up, with a warning', async () => {
  const { logs, print, state } = cloudWatch();
  state.refusal = new AwsError(400, 'AccessDeniedException', 'No.');
  print('a', 'one', 'two');
  await logs.flush();
  expect(state).toMatchObject({ calls: 1, warnings: ['2 lines of the log a were lost. AccessDeniedException: No.'] });
});
