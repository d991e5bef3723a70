import { Stack } from 'aws-cdk-lib';
import type { Secret } from 'aws-cdk-lib/aws-ecs';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { connectionVariables } from '../../lib/spec/connections/names';
import { ValueError } from '../../lib/spec/errors';
import { listOf, wrong } from '../synthesis/checks';
import { Connection, ecsSecretOf } from './connection';
import type { ContainerProps } from './container-props';

/** What ECS reads for each of a container's tasks. */
export interface ContainerSecrets {
  /** Every secret, by the name of its environment variable. */
  readonly all: Readonly<Record<string, Secret>>;
  /** The secrets that must exist at deploy time. The others are set through the API, which may not be deployed yet. */
  readonly existing: Readonly<Record<string, Secret>>;
  readonly connectionIds: readonly string[];
}

type SecretProps = Pick<ContainerProps, 'orchestrator' | 'secrets' | 'connections' | 'environment' | 'local'>;

/** Finds a container's or a function's secrets and connections, and lets the reader, and nobody else, read them. */
export function grantSecrets(container: Construct, props: SecretProps, reader: IRole): ContainerSecrets {
  const all: Record<string, Secret> = {};
  for (const [variable, given] of Object.entries(props.secrets ?? {}))
    all[variable] = granted(ecsSecretOf(given), reader, variable, 'Secret.fromSecretCompleteArn');
  const existing = { ...all };

  const connections = listOf('connections', props.connections ?? []).map(connectionOf);
  const plain = { ...props.environment, ...props.local?.environment };
  for (const { id, _isSetByApi, _secret } of connections) {
    const variables = connectionVariables(id);
    const taken = variables.find((name) => Object.hasOwn(all, name) || Object.hasOwn(plain, name));
    if (taken) {
      throw new ValueError(
        `connection "${id}" arrives as ${taken}, which another connection, a secret or a variable sets too. Keep one of them.`,
      );
    }
    const fix = `Connection.fromSecret('${id}', Secret.fromSecretCompleteArn(...))`;
    const secret = granted(_secret(container, props.orchestrator.installationName), reader, `connection "${id}"`, fix);
    for (const variable of variables) {
      all[variable] = secret;
      if (!_isSetByApi) existing[variable] = secret;
    }
  }
  return { all, existing, connectionIds: connections.map(({ id }) => id) };
}

function connectionOf(given: string | Connection): Connection {
  if (given instanceof Connection) return given;
  if (typeof given !== 'string') throw wrong('an entry of connections', given, 'an id or a Connection');
  if (/:\/\/|^\s*\{/.test(given)) {
    throw new ValueError(
      'an entry of connections is a value, not an id. Store it with `leeward connections set ID`, and list the id here.',
    );
  }
  return Connection.fromId(given);
}

/**
 * Grants the reader a secret. The ARN in that grant is the only way to tell whether the secret's own ARN is partial.
 */
function granted(secret: Secret, reader: IRole, use: string, fix: string): Secret {
  const resources = secret.grantRead(reader).principalStatements.flatMap((statement) => statement.resources);
  const name = /:secret:([^"]*-[A-Za-z0-9]{6})-\?{6}"/.exec(JSON.stringify(Stack.of(reader).resolve(resources)))?.[1];
  if (!name) return secret;
  throw new ValueError(
    `the secret for ${use} is named "${name}". Secrets Manager takes a hyphen and six last characters for ` +
      `the end of an ARN, so ECS would not find it. Use ${fix}.`,
  );
}
