import { dirname } from 'node:path';
import { OFFLINE } from '../../test/support/offline';
import { type Plan, sizesOf } from '../plan';
import { scratch } from './places';

/** Nothing of the user's own settings or accounts reaches it. Some would be timed: NODE_EXTRA_CA_CERTS slows Node's start. */
export function bareEnvironment(bin: string, home: string): Record<string, string> {
  return { PATH: `${bin}:/usr/bin:/bin`, HOME: home, LANG: 'C.UTF-8', DO_NOT_TRACK: '1', OTEL_SDK_DISABLED: 'true' };
}

/** As bare as a rival's, with empty state. */
export function leewardEnvironment(plan: Plan): Record<string, string> {
  const bare = bareEnvironment(dirname(process.execPath), scratch('home'));
  return { ...bare, ...OFFLINE, ...sizesOf(plan), LEEWARD_HOME: scratch('state') };
}
