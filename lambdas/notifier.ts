import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { type DestinationKind, notifierHandler } from '../lib/aws/alerts/notifier-handler';
import { withTimeout } from '../lib/aws/client-config';

const { LEEWARD_DESTINATION: kind, LEEWARD_SECRET: SecretId } = process.env;
const secrets = new SecretsManagerClient({ ...withTimeout(1_500), maxAttempts: 2 });

// The secret is read each time, so that a corrected address is used at the next try.
export const handler = notifierHandler(
  kind as DestinationKind,
  async () => (await secrets.send(new GetSecretValueCommand({ SecretId }))).SecretString ?? '',
);
