import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FileAssetPackaging, Stack, Stage } from 'aws-cdk-lib';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { BELL, NOTES, stepLogStream } from '../../lib/spec/deploy/agent';
import type { InstallerSettings } from '../../lib/spec/deploy/agent-volume';
import { installationNames, LOG_PREFIX, TABLE_KEYS } from '../../lib/spec/deploy/deployment';
import { allow, arnOf } from '../installation/grants';
import type { IOrchestrator } from '../installation/orchestrator';
import { digest } from '../synthesis/digest';

/** Its Node, and that Node's libraries, are what the agent runs on. */
export const AGENT_IMAGE = 'public.ecr.aws/docker/library/node:24.24.0-bookworm-slim';

/** It ends the key of every version of the agent, so that runs which began before an upgrade can still fetch theirs. */
const PACKAGE_EXTENSION = '.leeward-agent';

function built(name: 'installer.js' | 'package.txt'): string {
  // This code runs from dist/ in the package, and from its source in a clone.
  const file = [join(__dirname, 'agent', name), join(__dirname, '../../dist/agent', name)].find(existsSync);
  if (!file) throw new Error('Leeward\'s agent is not built. Run "npm run build" in its folder.');
  return readFileSync(file, 'utf8');
}

/** The program of the container that installs the agent. */
export function installerScript(): string {
  return built('installer.js').trim();
}

const packages = new WeakMap<Stack, InstallerSettings['package']>();

/** Has the deploy of this construct's stack upload the agent, and says where. */
export function agentPackageOf(scope: Construct): InstallerSettings['package'] {
  const stack = Stack.of(scope);
  const known = packages.get(stack);
  if (known) return known;
  const text = built('package.txt');
  const sha256 = digest(text);
  const fileName = `asset.${sha256}${PACKAGE_EXTENSION}`;
  writeFileSync(join(Stage.of(stack)?.outdir ?? '', fileName), text);
  const { bucketName, objectKey } = stack.synthesizer.addFileAsset({
    fileName,
    sourceHash: sha256,
    packaging: FileAssetPackaging.FILE,
    displayName: "Leeward's agent",
  });
  const published = { bucket: bucketName, key: objectKey, sha256 };
  packages.set(stack, published);
  return published;
}

const KEYS = Object.values(TABLE_KEYS.table);

function tableOf(role: IRole, orchestrator: IOrchestrator): string {
  const resourceName = orchestrator._sharedValue(role, 'table');
  return Stack.of(role).formatArn({ service: 'dynamodb', resource: 'table', resourceName });
}

/**
 * What the agent does as a task's role, which its steps can do too. None of it reaches another container's work: Leeward
 * checks which ECS task is calling, and files and log streams have names that cannot be guessed or listed.
 */
export function grantAgent(role: IRole, orchestrator: IOrchestrator, packageBucket: string): void {
  const stack = Stack.of(role);
  const shared = (key: 'bucket' | 'task-logs') => orchestrator._sharedValue(role, key);
  const objects = (bucket: string, keys: string) => `arn:${stack.partition}:s3:::${bucket}/${keys}`;
  const { agentApi } = installationNames(orchestrator.installationName);
  allow(role, ['lambda:InvokeFunction'], arnOf(role, 'lambda', 'function', agentApi));
  allow(
    role,
    ['s3:GetObject'],
    objects(packageBucket, `*${PACKAGE_EXTENSION}`),
    objects(shared('bucket'), 'files/*'),
    objects(shared('bucket'), 'folders/*'),
  );
  allow(
    role,
    ['logs:CreateLogStream', 'logs:PutLogEvents'],
    arnOf(role, 'logs', 'log-group', `${shared('task-logs')}:log-stream:${stepLogStream(LOG_PREFIX, '*')}`),
  );
  role.addToPrincipalPolicy(
    new PolicyStatement({
      actions: ['dynamodb:GetItem'],
      resources: [tableOf(role, orchestrator)],
      conditions: {
        'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [`${BELL.partitionPrefix}*`] },
        'ForAllValues:StringEquals': { 'dynamodb:Attributes': [...KEYS, BELL.attribute] },
        // A read that names no attributes would get them all.
        StringEqualsIfExists: { 'dynamodb:Select': 'SPECIFIC_ATTRIBUTES' },
      },
    }),
  );
}

/** Only a warm container is given batches, of which its agent keeps notes. */
export function grantNotes(role: IRole, orchestrator: IOrchestrator): void {
  role.addToPrincipalPolicy(
    new PolicyStatement({
      actions: ['dynamodb:PutItem'],
      resources: [tableOf(role, orchestrator)],
      conditions: {
        'ForAllValues:StringEquals': {
          'dynamodb:LeadingKeys': [`${NOTES.partitionPrefix}\${aws:userid}`],
          // With no key of an index, the item can appear in no listing and wake nothing.
          'dynamodb:Attributes': [...KEYS, 'revision', 'body', NOTES.closedBy],
        },
      },
    }),
  );
}
