// The agent: the entry point of a container that runs steps as Leeward hands them out.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkReply } from '../../engine/fleet/protocol';
import { AGENT_VARIABLES, stepLogStream, UNREACHABLE_EXIT_CODE } from '../../spec/deploy/agent';
import { AGENT_FILES, type AgentSettings, installedCommand, SETTINGS_VARIABLE } from '../../spec/deploy/agent-volume';
import { LOG_PREFIX } from '../../spec/deploy/deployment';
import { MINUTE } from '../../spec/time';
import type { Json } from '../../spec/values/json';
import { memoryKills } from '../out-of-memory';
import { makePipesWith } from '../process/pipes';
import { serve } from '../serve';
import { SecretRefused, Steps } from '../steps';
import { AwsCalls, AwsError, persistently } from './aws-calls';
import { Channel } from './channel';
import { CloudLogs } from './cloud-logs';
import { variablesIn } from './starter';

/** How long a step waits for a file, a secret or an answer. */
const PATIENCE = MINUTE;
/** How long it stays to send its logs. */
const LAST_LOGS = 3 * MINUTE;
/** ECS stops a container with its image's STOPSIGNAL. With no listener, SIGUSR1 would also open Node's debugging port. */
const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGWINCH', 'SIGPWR'] as const;

const variables = variablesIn(process.argv.slice(2));
// This overwrites the arguments, which hold the container's secrets and which `ps` would show.
process.title = 'leeward-agent';

const settings: AgentSettings = JSON.parse(variables[SETTINGS_VARIABLE] ?? '');
const { folders } = settings;
process.env.TMPDIR = folders.scratch;
makePipesWith(installedCommand(folders.agent, 'mkfifo'));

const aws = new AwsCalls(settings, variables);
const channel = new Channel(aws, variables[AGENT_VARIABLES.api] ?? '', variables[AGENT_VARIABLES.container] ?? '');
const logs = new CloudLogs(aws, settings.logGroup, console.error);
const termination = new AbortController();
for (const signal of STOP_SIGNALS) process.on(signal, () => termination.abort());

async function getSecret(SecretId: string): Promise<string> {
  const refused = (why: string) =>
    new SecretRefused(
      `The secret "${SecretId}" could not be read. ${why} Check that each secretFile() exists, holds text, and is granted to the task's role.`,
    );
  const { SecretString } = await persistently(PATIENCE, () =>
    aws.json<{ SecretString?: string }>('secretsmanager', 'secretsmanager.GetSecretValue', { SecretId }),
  ).catch((error) => {
    throw error instanceof AwsError && error.isFinal ? refused(error.message) : error;
  });
  if (SecretString === undefined) throw refused('It is binary.');
  return SecretString;
}

const steps = new Steps(
  {
    ...settings,
    environment: Object.fromEntries(Object.entries(variables).filter(([name]) => !name.startsWith('LEEWARD_AGENT_'))),
    pythonLibrary: folders.agent + AGENT_FILES.python,
  },
  {
    getBlob: (key) => persistently(PATIENCE, () => aws.getObject(settings.bucket, key)),
    getSecret,
    openLog: ({ token }) => logs.open(stepLogStream(LOG_PREFIX, token)),
    ask: ({ id }, question) =>
      persistently(PATIENCE, () =>
        channel.call({ type: 'question', step: id, question: question as Json }),
      ) as Promise<Json>,
    memoryKills,
    terminated: termination.signal,
  },
);

void serve({
  now: Date.now,
  sleep: (milliseconds, signal) => sleep(milliseconds, undefined, { signal }).catch(() => {}),
  call: (call) => channel.call(call) as Promise<WorkReply>,
  isRinging: (bell) => channel.isRinging(bell),
  note: (name, notes) => channel.note(name, notes),
  run: (step) => logs.room().then(() => steps.run(step)),
  terminated: termination.signal,
  warn: console.error,
}).then(async (reason) => {
  console.log(reason ?? 'The agent has given up on reaching Leeward.');
  steps.close();
  await Promise.race([logs.flush(), sleep(LAST_LOGS)]);
  process.exit(reason === undefined ? UNREACHABLE_EXIT_CODE : 0);
});
