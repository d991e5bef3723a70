import * as z from 'zod';
import { DestinationView } from '../../runtime/views/alerts';
import { Noted, text } from '../fields';
import { ok, operation } from '../operation';

export const alertOperations = {
  listAlertDestinations: operation({
    summary: 'List the Slack channels and webhooks that have had an alert',
    path: '/alert-destinations',
    permission: 'read',
    output: ok('Each with what it has yet to send.', z.object({ items: z.array(DestinationView) })),
    client: 'alertDestinations',
    handle: ({ runtime }) => runtime.alertDestinations(),
  }),

  testAlert: operation({
    summary: "Send a test alert to wherever a DAG's failure would go",
    method: 'post',
    path: '/dags/{dagId}/alerts/test',
    permission: 'trigger',
    input: Noted.extend({ task: text(1000).optional().describe("Also sends it to this task's owner.") }),
    output: ok('It is on its way. Each destination will show its id in `lastTest`.', z.object({ testId: z.string() })),
    handle: ({ runtime, path, input, actor }) => runtime.testAlert(path.dagId, input, actor),
  }),
};
