import { Duration } from 'aws-cdk-lib';
import { createApp } from '../../lib/api/app';
import { createClient } from '../../lib/client';
import { compileDags } from '../../lib/testing/compile';
import type { Stub } from '../../lib/testing/stub-runner';
import { World } from '../../lib/testing/world';
import { newDag } from '../support/dags';
import { ORIGIN, START, TOKEN } from './installation';

const template = newDag();
template.task('work', { command: ['work'] });
const { manifest, bindings } = compileDags([template]);

/** DAGs `d0000` and up, tagged `even` or `odd`. What their one task does is up to `outcome`, and takes a minute. */
export async function fleet(size: number) {
  const outcome: { exitCode?: number; fault?: Stub['fault'] } = {};
  const world = new World(START, { schedules: false }, () => ({ ...outcome, takes: Duration.minutes(1) }));
  const dags = Array.from({ length: size }).flatMap((_, at) =>
    manifest.dags.map((spec) => ({
      ...spec,
      id: `d${String(at).padStart(4, '0')}`,
      tags: [at % 2 ? 'odd' : 'even'],
      owner: `team-${at % 3}`,
      maxActiveRuns: 1,
    })),
  );
  await world.runtime.register('Data', { ...manifest, dags }, bindings);
  const app = createApp({
    runtime: world.runtime,
    signIn: { kind: 'token', token: TOKEN, user: 'ada' },
    consoleDirectory: '',
    log() {},
  });
  return {
    world,
    outcome,
    client: createClient({ origin: ORIGIN, token: TOKEN, fetch: app.fetch }),
    settle: (afterMs = 0) => world.runUntil(world.clock.now() + afterMs),
  };
}
