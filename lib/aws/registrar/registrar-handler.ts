import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { RegisterOptions } from '../../runtime/deploy/registration';
import type { Ports } from '../../runtime/ports';
import type { Runtime } from '../../runtime/runtime-types';
import { type RegistrationProperties, VALUES_RESOURCE } from '../../spec/deploy/deployment';
import type { Bindings, Manifest } from '../../spec/deploy/manifest';
import { Refusal } from '../../spec/errors';
import { type ClientConfig, withTimeout } from '../client-config';
import type { Invocation } from '../invocation';
import { S3Blobs } from '../store/s3-blobs';
import { type ResourceActions, type ResourceEvent, type ResourceOutcome, reply } from './custom-resource';
import { readRegistration, readSecrets, storePart } from './registration-properties';
import { checkSecrets } from './secret-check';

/** Time that is reserved for replying to CloudFormation. Without a reply, the deploy would hang. */
const REPLY_MARGIN_MS = 20_000;

type Registry = Pick<Runtime, 'register' | 'unregister' | 'settle'>;

/** Handles the custom resources through which a stack gives its DAGs to the installation, and any `others`. */
export function registrarHandler(
  runtime: Registry,
  ports: Pick<Ports, 'clock' | 'log' | 'blobs'>,
  others: ResourceActions,
  config?: ClientConfig,
) {
  const s3 = new S3Client(withTimeout(30_000, config));
  const secretsManager = new SecretsManagerClient(withTimeout(5_000, config));

  async function register(event: ResourceEvent, stack: string): Promise<void> {
    const wanted = await readRegistration(ports.blobs, event.ResourceProperties);
    const had = event.RequestType === 'Update' ? await readSecrets(ports.blobs, event.OldResourceProperties) : {};
    await checkSecrets(secretsManager, ports.log, wanted.Secrets, had);
    await runtime.register(stack, await readManifest(s3, wanted.Manifest), bindingsOf(wanted), optionsOf(event));
  }

  async function carryOut(event: ResourceEvent, stack: string): Promise<ResourceOutcome> {
    if (event.ResourceType === VALUES_RESOURCE) {
      // A part is never deleted, because a rollback may name it again.
      if (event.RequestType === 'Delete') return {};
      return { data: { Hash: await storePart(ports.blobs, event.ResourceProperties) } };
    }
    try {
      const other = others[event.ResourceType];
      if (other) await other(event);
      else await (event.RequestType === 'Delete' ? runtime.unregister(stack) : register(event, stack));
      return {};
    } finally {
      await runtime.settle();
    }
  }

  return async (event: ResourceEvent, invocation: Invocation): Promise<void> => {
    // A new physical id would be followed by a Delete of the old one.
    const stack =
      event.RequestType === 'Create'
        ? String(event.ResourceProperties.Source ?? event.LogicalResourceId)
        : event.PhysicalResourceId;
    const fields = { stack, request: event.RequestType, resource: event.ResourceType };
    let outcome: ResourceOutcome;
    try {
      outcome = await within(invocation.getRemainingTimeInMillis() - REPLY_MARGIN_MS, carryOut(event, stack));
      ports.log('info', "A stack's request was carried out", fields);
    } catch (error) {
      ports.log('error', "A stack's request was not carried out", { ...fields, error });
      outcome = { failure: error instanceof Refusal ? error.message : `Leeward's registrar failed: ${String(error)}` };
    }
    await reply(ports, event, stack, outcome);
  };
}

/** A restored table lacks the DAGs that are newer than its copy, and so would have them catch up on work that is done. */
function optionsOf(event: ResourceEvent): RegisterOptions {
  const { Table } = event.ResourceProperties;
  const before = event.RequestType === 'Update' ? event.OldResourceProperties.Table : undefined;
  if (before === undefined || before === Table) return {};
  return {
    pauseNew: `The table ${Table} has none of this DAG's history. Check what it would run before you resume it.`,
  };
}

async function readManifest(s3: S3Client, { Bucket, Key }: RegistrationProperties['Manifest']): Promise<Manifest> {
  const place = `s3://${Bucket}/${Key}`;
  const text = await new S3Blobs(s3, Bucket).get(Key).catch((error: unknown) => {
    if (!(error instanceof Error) || error.name !== 'AccessDenied') throw error;
    throw new Refusal(
      'invalid',
      `The registrar may not read ${place}. Add its bucket to the Orchestrator's assetBuckets.`,
    );
  });
  if (text === undefined)
    throw new Refusal('not_found', `${place} does not exist. Publish the stack's assets, as cdk deploy does.`);
  return JSON.parse(text);
}

function bindingsOf({ Texts, Numbers, Lists, Containers }: RegistrationProperties): Bindings {
  const numbers = Object.entries(Numbers).map(([name, given]) => {
    if (String(given).trim() !== '' && Number.isFinite(Number(given))) return [name, Number(given)];
    throw new Refusal('invalid', `A deploy-time value is used as a number, but it is "${given}". Pass it as text.`);
  });
  return { values: { ...Texts, ...Object.fromEntries(numbers), ...Lists }, containers: Containers };
}

function within<T>(milliseconds: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, milliseconds, new Error('Out of time. Deploy again, or split the stack.'));
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
