import { dirname } from 'node:path';
import type { Log, Ports, Queue } from '../runtime/ports';
import { triggeredIn } from '../runtime/store/lineage';
import { systemClock } from '../runtime/system-clock';
import { localRunners, type Notices } from './runner/runner';
import { LocalConnections } from './store/connections';
import type { Database } from './store/database';
import { RunLocks } from './store/run-locks';
import { sqliteBlobs, sqliteStore } from './store/sqlite-store';

export function localPorts(
  database: Database,
  { queue, launcher, log }: { queue: Queue; launcher: Notices; log: Log },
): Ports {
  const store = sqliteStore(database);
  const locks = new RunLocks(database);
  return {
    clock: systemClock,
    store: {
      ...store,
      // A triggered run is locked as it is stored, because any process may trigger it, and the lock must exist before
      // its first task.
      async put(item) {
        const isStored = await store.put(item);
        const triggered = isStored && triggeredIn(item);
        if (triggered) locks.extend(triggered.parent, triggered.child);
        return isStored;
      },
    },
    blobs: sqliteBlobs(database),
    queue,
    runners: localRunners(database, launcher),
    secrets: new LocalConnections(dirname(database.file)),
    // A laptop has no event bus.
    events: { publish: async () => {} },
    log,
  };
}
