import { countingFaults, logMetrics } from '../lib/aws/metrics';
import { awsPorts } from '../lib/aws/ports';
import { agentHandler } from '../lib/aws/runners/agent/agent-handler';
import { stsEndpoint, stsIdentity } from '../lib/aws/runners/agent/identity';
import { engineSettingsFrom, settingsFrom } from '../lib/aws/settings';
import { createRuntime } from '../lib/runtime/runtime';
import { installationNames } from '../lib/spec/deploy/deployment';

const settings = settingsFrom(process.env);
const plain = awsPorts(settings);
const ports = { ...plain, log: countingFaults(plain.log, logMetrics(plain, settings.installation)) };
const runtime = createRuntime(ports, { role: 'scheduler', answersAgents: true, ...engineSettingsFrom(process.env) });
const identify = stsIdentity(stsEndpoint(process.env), installationNames(settings.installation).agentApi, ports.clock);

export const handler = agentHandler(runtime, ports, settings.table, identify);
