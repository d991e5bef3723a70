import { CfnDeletionPolicy, type CfnResource, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, HttpMethod, HttpRoute, HttpRouteKey, LogGroupLogDestination } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { connectionSecretPrefix } from '../../../lib/spec/connections/names';
import { iamPath, type RoleSettings, rolesFrom } from '../../../lib/spec/roles';
import { type OidcProps, oidcVariables } from '../access/oidc';
import { SignIn } from '../access/sign-in';
import { allow, arnOf } from '../grants';
import { bundledFunction, type FunctionDefaults } from './bundled-function';

export interface ApiProps extends FunctionDefaults {
  readonly adminEmail?: string;
  readonly requireMfa?: boolean;
  readonly adoptedPoolId?: string;
  readonly oidc?: OidcProps;
  readonly roles?: RoleSettings;
  readonly removalPolicy: RemovalPolicy;
}

/** Enough to set and delete connections. The API can read none, nor let anyone else. */
const CONNECTION_ACTIONS = ['DescribeSecret', 'CreateSecret', 'PutSecretValue', 'DeleteSecret', 'RestoreSecret'].map(
  (verb) => `secretsmanager:${verb}`,
);

const ACCESS_LOG = {
  requestId: '$context.requestId',
  at: '$context.requestTime',
  from: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  error: '$context.integrationErrorMessage',
};

/** One function serves the API and the console. It checks tokens itself, as the sign-in page must load without one. */
export class Api extends Construct {
  readonly url: string;
  readonly apiId: string;
  /** Absent with another OIDC provider. */
  readonly signIn?: SignIn;

  constructor(scope: Construct, id: string, props: ApiProps) {
    super(scope, id);
    const { region, urlSuffix } = Stack.of(this);
    const httpApi = new HttpApi(this, 'Http', {
      apiName: `leeward-${props.installationName}`,
      createDefaultStage: false,
    });
    this.url = `https://${httpApi.apiId}.execute-api.${region}.${urlSuffix}/`;
    this.apiId = httpApi.apiId;
    const roleNames = rolesFrom(props.roles).map(({ name }) => name);
    if (!props.oidc) this.signIn = new SignIn(this, 'SignIn', { ...props, roleNames, consoleUrl: this.url });

    const handler = bundledFunction(this, 'api', props, {
      description: `Leeward ${props.installationName}: the API and the console`,
      timeout: Duration.seconds(29),
      environment: {
        ...(props.oidc ? oidcVariables(props.oidc) : this.signIn?.variables),
        ...(props.roles && { LEEWARD_ROLES: JSON.stringify(props.roles) }),
      },
    });
    props.storage.grantRecords(handler);
    props.storage.grantOutputs(handler, 'Get');
    props.storage.grantReadTaskLogs(handler);
    props.inbox.grantSend(handler);
    this.signIn?.grantManageUsers(handler);
    const connections = arnOf(this, 'secretsmanager', 'secret', `${connectionSecretPrefix(props.installationName)}*`);
    allow(handler, CONNECTION_ACTIONS, connections);
    props.inbox.grantDeadLetters(handler);

    const integration = new HttpLambdaIntegration('Function', handler);
    new HttpRoute(this, 'Route', { httpApi, routeKey: HttpRouteKey.DEFAULT, integration });
    const authorizer = new HttpIamAuthorizer();
    for (const role of roleNames) {
      const routeKey = HttpRouteKey.with(`${iamPath(role)}/{proxy+}`, HttpMethod.ANY);
      new HttpRoute(this, `IamRoute-${role}`, { httpApi, routeKey, integration, authorizer });
    }
    const accessLogs = new LogGroup(this, 'AccessLogs', {
      // Any other name is added to one resource policy for the whole account, which holds only 5,120 characters.
      logGroupName: `/aws/vendedlogs/leeward/${props.installationName}/access`,
      retention: props.logRetention,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    // A new name replaces the group. The entries in the old one then last until they expire.
    if (props.removalPolicy !== RemovalPolicy.DESTROY)
      (accessLogs.node.defaultChild as CfnResource).cfnOptions.updateReplacePolicy = CfnDeletionPolicy.RETAIN;
    httpApi.addStage('Stage', {
      autoDeploy: true,
      // Throttling bounds what unauthenticated requests can cost.
      throttle: { rateLimit: 100, burstLimit: 200 },
      accessLogSettings: {
        destination: new LogGroupLogDestination(accessLogs),
        format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG)),
      },
    });
  }
}
