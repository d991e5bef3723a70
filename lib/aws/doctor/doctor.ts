import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EC2Client } from '@aws-sdk/client-ec2';
import { GetFunctionConfigurationCommand, LambdaClient, ListEventSourceMappingsCommand } from '@aws-sdk/client-lambda';
import { S3Client } from '@aws-sdk/client-s3';
import { ServiceQuotasClient } from '@aws-sdk/client-service-quotas';
import { GetParameterCommand, SSMClient, type SSMClientConfig } from '@aws-sdk/client-ssm';
import { systemClock } from '../../runtime/system-clock';
import { installationNames } from '../../spec/deploy/deployment';
import { VERSION } from '../../spec/version';
import { ignoring, withTimeout } from '../client-config';
import { engineSettingsFrom, networkFrom, variable } from '../settings';
import { DynamoStore } from '../store/dynamo-store';
import { S3Blobs } from '../store/s3-blobs';
import { checkContainers } from './containers';
import { type Diagnosis, failed, ok, warning } from './diagnosis';
import { checkFargate, checkLambda, type LambdaUse } from './quotas';
import { checkRoutes } from './routes';

export interface DoctorOptions {
  readonly installation: string;
  /** The one that `cdk bootstrap` was given. */
  readonly qualifier: string;
  readonly access: Pick<SSMClientConfig, 'region' | 'credentials'>;
  /** Asks the installation's API which release it runs. */
  deployedVersion(): Promise<string>;
}

/** The CDK's stacks refuse to deploy on an older one. */
export const OLDEST_BOOTSTRAP = 6;

/** Checks an account, and an installation if there is one. Every call only reads. */
export async function diagnose(options: DoctorOptions): Promise<(Diagnosis & { readonly check: string })[]> {
  const { installation, qualifier, access } = options;
  const config = { ...withTimeout(10_000), ...access };
  const [ssm, lambda, quotas] = [new SSMClient(config), new LambdaClient(config), new ServiceQuotasClient(config)];
  const { registrar, parameterPrefix } = installationNames(installation);
  const parameter = async (Name: string) =>
    (await ssm.send(new GetParameterCommand({ Name })).catch(ignoring('ParameterNotFound')))?.Parameter?.Value;

  // Every function has the installation's settings, and the registrar has a fixed name.
  const variables = lambda
    .send(new GetFunctionConfigurationCommand({ FunctionName: registrar }))
    .then(({ Environment }) => Environment?.Variables ?? {}, ignoring('ResourceNotFoundException'));

  async function lambdaUse(): Promise<LambdaUse | undefined> {
    const deployed = await variables;
    const EventSourceArn = deployed && (await parameter(`${parameterPrefix}queue-arn`));
    if (!deployed || !EventSourceArn) return undefined;
    const { EventSourceMappings } = await lambda.send(new ListEventSourceMappingsCommand({ EventSourceArn }));
    const schedulerConcurrency = EventSourceMappings?.[0]?.ScalingConfig?.MaximumConcurrency;
    if (schedulerConcurrency === undefined) throw new Error("Lambda gave no concurrency for the scheduler's queue.");
    return { schedulerConcurrency, maxActiveFunctions: engineSettingsFrom(deployed).maxActiveFunctions ?? 0 };
  }

  const absent = `There is no installation "${installation}" in this account and Region`;
  const checks: Record<string, () => Promise<Diagnosis>> = {
    Bootstrap: async () => judgeBootstrap(await parameter(`/cdk-bootstrap/${qualifier}/version`)),
    Fargate: () => checkFargate(quotas, 'onDemand'),
    'Fargate Spot': () => checkFargate(quotas, 'spot'),
    Lambda: async () => checkLambda(lambda, await lambdaUse()),
    async Subnets() {
      const deployed = await variables;
      if (!deployed) return warning(`${absent} to check.`);
      return checkRoutes(new EC2Client(config), { ...networkFrom(deployed), owner: "the orchestrator's" });
    },
    async Containers() {
      const deployed = await variables;
      if (!deployed) return warning(`${absent} to check.`);
      const store = new DynamoStore(new DynamoDBClient(config), variable(deployed, 'LEEWARD_TABLE'), systemClock);
      const blobs = new S3Blobs(new S3Client(config), variable(deployed, 'LEEWARD_BUCKET'));
      return checkContainers(new EC2Client(config), { store, blobs }, networkFrom(deployed));
    },
    Version: async () =>
      (await variables)
        ? judgeVersion(await options.deployedVersion())
        : warning(`${absent}. Deploy one, or check --installation, --profile and --region.`),
  };
  const unknown = ({ message }: Error): Diagnosis => ({ status: 'unknown', message });
  return Promise.all(Object.entries(checks).map(async ([check, run]) => ({ check, ...(await run().catch(unknown)) })));
}

function judgeBootstrap(version: string | undefined): Diagnosis {
  if (version === undefined)
    return failed(
      'The CDK is not bootstrapped here. Run "npx cdk bootstrap", or pass the --qualifier that you gave it.',
    );
  return Number(version) >= OLDEST_BOOTSTRAP
    ? ok(`The CDK's bootstrap has version ${version}.`)
    : failed(
        `The CDK's bootstrap has version ${version}, and needs ${OLDEST_BOOTSTRAP}. Run "npx cdk bootstrap" again.`,
      );
}

function judgeVersion(deployed: string): Diagnosis {
  if (deployed === VERSION) return ok(`The installation runs ${deployed}, as this command does.`);
  const found = `The installation runs ${deployed}, and this command is ${VERSION}.`;
  return deployed.localeCompare(VERSION, 'en', { numeric: true }) < 0
    ? failed(`${found} Deploy the orchestrator's stack before any stack of DAGs.`)
    : warning(`${found} Upgrade leeward in this project, and do not deploy the orchestrator from it until then.`);
}
