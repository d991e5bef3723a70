import { Duration } from 'aws-cdk-lib';
import type { Dag } from 'leeward';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { bindingFor, Cloud, type CloudOptions } from './cloud';
import { seeded } from './random-dag';
import { Referee } from './referee';
import { CALM } from './weather';

/** An account with these DAGs deployed, and no fault but its limits. */
export async function calmAccount(
  dags: Dag[],
  vcpuQuota: number,
  behave: CloudOptions['behave'] = () => ({ takes: Duration.seconds(30) }),
) {
  const { manifest } = compileDags(dags);
  const weather = { ...CALM, vcpuQuota };
  const cloud = new Cloud({ seed: 1, chance: seeded(1), weather, settings: {}, behave, onLaunch: () => {} });

  /** Makes a request, and lets time pass. */
  async function ask<T>(command: (runtime: Runtime) => Promise<T>, forMs = 3 * SECOND): Promise<T> {
    const [answer] = await Promise.all([cloud.request(command), cloud.runUntil(cloud.clock.now() + forMs)]);
    return answer;
  }
  const bindings = { values: {}, containers: { 'Data/Tools': bindingFor(cloud.fargate, 1) } };
  await ask((runtime) => runtime.register('stack', manifest, bindings), 5 * MINUTE);
  return { cloud, ask, referee: new Referee(manifest, undefined) };
}
