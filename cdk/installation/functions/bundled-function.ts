import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RemovalPolicy } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  Code,
  type FunctionOptions,
  Function as Lambda,
  LoggingFormat,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import type { InstallationVariables } from '../../../lib/spec/deploy/deployment';
import type { Inbox } from '../inbox';
import type { Storage } from '../storage';

/** What every function of an installation is given. */
export interface FunctionDefaults {
  readonly installationName: string;
  readonly storage: Storage;
  readonly inbox: Inbox;
  readonly variables: InstallationVariables;
  readonly logRetention: RetentionDays;
}

type BundleName = 'scheduler' | 'registrar' | 'invoker' | 'agent-api' | 'api' | 'notifier';

/**
 * Deploys one of Leeward's own Lambda functions. Its role starts with permission to write its own log, and nothing
 * else.
 */
export function bundledFunction(
  scope: Construct,
  bundle: BundleName,
  { variables, logRetention }: Pick<FunctionDefaults, 'logRetention'> & Partial<FunctionDefaults>,
  options: FunctionOptions,
): Lambda {
  const logGroup = new LogGroup(scope, 'Logs', { retention: logRetention, removalPolicy: RemovalPolicy.DESTROY });
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  return new Lambda(scope, 'Function', {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(bundleDirectory(bundle)),
    handler: 'index.handler',
    memorySize: 1024,
    loggingFormat: LoggingFormat.JSON,
    logGroup,
    role,
    ...options,
    environment: { ...variables, ...options.environment },
  });
}

function bundleDirectory(bundle: BundleName): string {
  // This code runs from dist/ in the package, and from its source in a clone.
  const places = [join(__dirname, 'lambdas', bundle), join(__dirname, '../../../dist/lambdas', bundle)];
  const directory = places.find((place) => existsSync(join(place, 'index.mjs')));
  if (!directory) throw new Error(`Leeward's ${bundle} function is not built. Run "npm run build" in its folder.`);
  return directory;
}
