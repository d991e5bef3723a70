import { Duration } from 'aws-cdk-lib';
import type { Dag } from 'leeward';
import { FILE_HELPER_IMAGE } from '../../cdk/container/task-definition';
import { DEFAULT_SCHEDULERS } from '../../cdk/installation/functions/scheduler';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { bindingFor, Cloud, type CloudOptions } from './cloud';
import { functionBindingFor } from './lambda';
import { seeded } from './random-dag';
import { Referee } from './referees/referee';
import { CALM } from './weather';

export const NEW_ACCOUNT_CONCURRENCY = 10;

export interface AccountOptions
  extends Partial<Pick<CloudOptions, 'settings' | 'schedulerMemoryMiB' | 'startMs' | 'usage'>> {
  readonly schedulers?: number;
  readonly helperImage?: string;
}

/** A new account with these DAGs deployed, and no fault but its limits. */
export async function calmAccount(
  dags: Dag[],
  vcpuQuota: number,
  behave: CloudOptions['behave'] = () => ({ takes: Duration.seconds(30) }),
  { schedulers = DEFAULT_SCHEDULERS.concurrency, helperImage = FILE_HELPER_IMAGE, ...options }: AccountOptions = {},
) {
  const { manifest } = compileDags(dags);
  const cloud = new Cloud({
    seed: 1,
    chance: seeded(1),
    weather: { ...CALM, vcpuQuota, schedulers },
    lambdaConcurrency: NEW_ACCOUNT_CONCURRENCY,
    throttlesKeys: true,
    settings: {},
    behave,
    onLaunch: () => {},
    ...options,
  });

  /** Makes a request, and lets time pass. */
  async function ask<T>(command: (runtime: Runtime) => Promise<T>, forMs = 3 * SECOND): Promise<T> {
    const [answer] = await Promise.all([cloud.request(command), cloud.runUntil(cloud.clock.now() + forMs)]);
    return answer;
  }
  const binding = bindingFor(cloud.fargate, 1, helperImage);
  const containers = {
    'Data/Tools': binding,
    'Data/Warm': binding,
    'Data/Other': binding,
    'Data/Step': functionBindingFor(1),
  };
  const deploy = (runtime: Runtime) => runtime.register('stack', manifest, { values: {}, containers });
  await ask(deploy, 5 * MINUTE);
  return { cloud, ask, deploy, referee: new Referee(manifest, undefined) };
}
