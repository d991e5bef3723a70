import { Refusal } from '../../spec/errors';
import type { Actor } from '../access/audit';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { findDag } from '../store/find';
import { command } from './command';

export function createAlertCommands({ ports, factLoader }: Services, dispatcher: Dispatcher) {
  return {
    /** Sends an alert to wherever the failure of this DAG, or of one of its tasks, would go. */
    testAlert: command({
      async run(dagId: string, { task }: { task?: string }, actor: Actor): Promise<{ testId: string }> {
        const { version } = await findDag(ports.store, dagId);
        const { spec } = await factLoader.withFacts((fact) => fact('version', version));
        if (task !== undefined && !spec.tasks.some(({ id }) => id === task))
          throw new Refusal('not_found', `DAG "${dagId}" has no task "${task}".`);
        if (!ports.notifier)
          throw new Refusal('conflict', 'Local mode sends no alerts. Give --installation to test a deployment.');
        const testId = ports.clock.entropy().slice(0, 12);
        await dispatcher.send('dag', dagId, { type: 'testAlert', testId, task, by: actor.name });
        return { testId };
      },
      audit: (dagId, { task }, actor) => ({ actor, action: 'test_alert', dagId, target: task }),
    }),
  };
}
