import { expect, test } from 'vitest';
import { trace } from '../../console/src/assets/trace';
import { createApp } from '../../lib/api/app';
import { createClient } from '../../lib/client';
import { compileDags } from '../../lib/testing/compile';
import { World } from '../../lib/testing/world';
import { ORIGIN, START, TOKEN } from '../api/installation';
import { workshop } from '../support/dags';

/** Each pair is a DAG that reads one asset and writes the other, and is named for both. */
async function downstreamOf(start: string, pairs: readonly (readonly [reads: string, writes: string])[]) {
  const { dag } = workshop();
  const dags = pairs.map(([reads, writes]) => {
    const one = dag(`${reads}-${writes}`);
    one.task('work', { command: ['work'], reads: [reads], writes: [writes] });
    return one;
  });
  const { manifest, bindings } = compileDags(dags);
  const { runtime } = new World(START, { schedules: false }, () => ({}));
  await runtime.register('Data', manifest, bindings);
  await runtime.settle();
  const { fetch } = createApp({ runtime, signIn: { kind: 'token', token: TOKEN }, consoleDirectory: '' });
  const client = createClient({ origin: ORIGIN, token: TOKEN, fetch });
  const { layers, more } = await trace(client, await client.asset(start), 'downstream');
  return { layers: layers.map(({ nodes }) => nodes.map(({ name }) => name).join()), more };
}

const chain = (names: string) => [...names.slice(1)].map((name, at) => [names.charAt(at), name] as const);

test('a loop is followed once round', async () => {
  expect(await downstreamOf('a', chain('aba'))).toEqual({ layers: ['a-b', 'b', 'b-a'], more: false });
});

test('a long chain stops after three DAGs, and says that there may be more', async () => {
  expect(await downstreamOf('a', chain('abcde'))).toEqual({ layers: ['a-b', 'b', 'b-c', 'c', 'c-d', 'd'], more: true });
});

test('a wide layer is shown whole, and only its first ten are followed', async () => {
  const fan = [...'bcdefghijklm'].map((name) => ['a', name] as const);
  const { layers, more } = await downstreamOf('a', fan);
  expect([layers.map((layer) => layer.split(',').length), more]).toEqual([[12, 10], true]);
});
