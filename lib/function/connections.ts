// Bundled only with a function that has connections.

import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { connectionVariables } from '../spec/connections/names';
import { CONNECTION_VARIABLE } from '../spec/deploy/functions';
import { asText, type Json } from '../spec/values/json';

/** Reads a value from an ARN as ECS writes it, where a secret's may end in `:key:stage:version`. */
async function read(arn: string): Promise<string | undefined> {
  const parts = arn.split(':');
  const [, , service, region, , , , key, stage, version] = parts;
  if (service === 'ssm') {
    const command = new GetParameterCommand({ Name: arn, WithDecryption: true });
    return (await new SSMClient({ region }).send(command)).Parameter?.Value;
  }
  const request = {
    SecretId: parts.slice(0, 7).join(':'),
    VersionStage: stage || undefined,
    VersionId: version || undefined,
  };
  const { SecretString } = await new SecretsManagerClient({ region }).send(new GetSecretValueCommand(request));
  if (!key || SecretString === undefined) return SecretString;
  const field = fieldOf(SecretString, key);
  return field === undefined ? undefined : asText(field);
}

function fieldOf(secret: string, key: string): Json | undefined {
  try {
    return JSON.parse(secret)[key];
  } catch {
    // The parser's message would quote the secret.
    return undefined;
  }
}

/** Puts each connection in the variables where a container finds it. It is read for each call, so a change counts. */
export async function readConnections(): Promise<void> {
  const listed = Object.entries(process.env).filter(([name]) => name.startsWith(CONNECTION_VARIABLE));
  await Promise.all(
    listed.map(async ([, entry = '']) => {
      const [id = '', arn = ''] = entry.split(' ');
      const unreadable = (why: string) => new Error(`Connection "${id}" could not be read from ${arn}. ${why}`);
      const value = await read(arn).catch((error: unknown) => Promise.reject(unreadable(String(error))));
      if (value === undefined) throw unreadable('It holds no such text.');
      for (const name of connectionVariables(id)) process.env[name] = value;
    }),
  );
}
