// The whole program of the container that installs the agent. It is built into the task definition, and fetches the rest.
import { createHash } from 'node:crypto';
import { type InstallerSettings, SETTINGS_VARIABLE } from '../../spec/deploy/agent-volume';
import { AwsCalls, persistently } from './aws-calls';
import { install } from './install';

const PATIENCE_MS = 30_000;

async function main(): Promise<void> {
  const settings: InstallerSettings = JSON.parse(process.env[SETTINGS_VARIABLE] ?? '');
  const { bucket, key, sha256 } = settings.package;
  const aws = new AwsCalls(settings, process.env);
  const text = await persistently(PATIENCE_MS, () => aws.getObject(bucket, key, PATIENCE_MS));
  if (createHash('sha256').update(text).digest('hex') !== sha256)
    throw new Error(`s3://${bucket}/${key} is not the agent that was deployed.`);
  install(JSON.parse(text), settings.folders);
}

main().catch((error: Error) => {
  console.error(`Leeward's agent could not be installed: ${error.message}`);
  process.exitCode = 1;
});
