import { AuditTrail } from './access/audit';
import { Cursors } from './access/cursors';
import { type DagVisibility, Visibility } from './access/visibility';
import { createAgents } from './agents';
import { createCommands } from './commands';
import type { Services } from './core/commit';
import { Dispatcher } from './core/dispatcher';
import { FactLoader } from './core/fact-loader';
import { Items } from './core/items';
import { createRecovery } from './core/recovery';
import { createScheduler } from './core/scheduler';
import { createRegistration } from './deploy/registration';
import type { Ports } from './ports';
import { createQueries } from './queries';
import { ErrorLines } from './queries/attention/error-lines';
import type { Runtime, RuntimeOptions } from './runtime-types';
import { createStepQuestions } from './steps';

/** Leeward on a set of ports. Any number of these may share a store. */
export function createRuntime(ports: Ports, { role, ...settings }: RuntimeOptions): Runtime {
  const items = new Items(ports);
  const services: Services = { ports, settings, items, factLoader: new FactLoader(ports, items) };
  const dispatcher = new Dispatcher(services, role);
  const trail = new AuditTrail(services);
  const errorLines = new ErrorLines(services);
  const cursors = new Cursors(ports);
  const scheduler = createScheduler(ports, dispatcher);
  const system = {
    ...scheduler,
    ...createAgents(services, dispatcher),
    ...createRecovery(services, dispatcher, scheduler),
    ...createRegistration(services, dispatcher),
  };

  function within(isVisible?: DagVisibility): Runtime {
    const visibility = new Visibility(services, cursors, isVisible);
    const commands = createCommands(services, dispatcher, trail, visibility);
    return {
      ...system,
      ...createQueries(services, trail, errorLines, visibility),
      ...commands,
      ...createStepQuestions(services, commands),
      within,
    };
  }
  return within();
}
