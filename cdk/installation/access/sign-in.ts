import { Aws, CfnCondition, CfnResource, Duration, Fn, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import {
  AccountRecovery,
  CfnUserPoolGroup,
  CfnUserPoolUser,
  CfnUserPoolUserToGroupAttachment,
  type IUserPool,
  Mfa,
  OAuthScope,
  UserPool,
} from 'aws-cdk-lib/aws-cognito';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { SignInVariables } from '../../../lib/spec/deploy/deployment';
import { BUILT_IN_ROLES } from '../../../lib/spec/roles';
import { digest } from '../../synthesis/digest';

/** Enough to list, invite, regroup and remove. Nothing here sets a password or signs in as someone. */
const USER_ACTIONS = [
  'ListUsers',
  'AdminListGroupsForUser',
  'AdminCreateUser',
  'AdminAddUserToGroup',
  'AdminRemoveUserFromGroup',
  'AdminDeleteUser',
];

const FIRST_ADMIN = 'FirstAdmin';

export interface SignInProps {
  readonly installationName: string;
  readonly consoleUrl: string;
  readonly roleNames: readonly string[];
  readonly adminEmail?: string;
  readonly requireMfa?: boolean;
  readonly adoptedPoolId?: string;
  readonly removalPolicy: RemovalPolicy;
}

/** A user pool that only an administrator can add people to, with a group for each role. */
export class SignIn extends Construct {
  readonly userPool: IUserPool;
  readonly variables: SignInVariables;

  constructor(scope: Construct, id: string, props: SignInProps) {
    super(scope, id);
    const { installationName, consoleUrl, roleNames, adminEmail, adoptedPoolId, removalPolicy } = props;
    this.userPool = adoptedPoolId ? UserPool.fromUserPoolId(this, 'Users', adoptedPoolId) : newPool(this, props);
    const { userPoolId } = this.userPool;
    const groups = roleNames.flatMap((groupName) => {
      // A custom role could be called Users or Domain, as other constructs here are.
      if (!Object.hasOwn(BUILT_IN_ROLES, groupName))
        return new CfnUserPoolGroup(this, `Role-${groupName}`, { userPoolId, groupName });
      if (adoptedPoolId) return [];
      // Deleting a group takes its role from everyone, so the built-in ones stay with the pool.
      const group = new CfnUserPoolGroup(this, groupName, { userPoolId, groupName });
      group.applyRemovalPolicy(removalPolicy);
      return group;
    });

    const client = this.userPool.addClient('Console', {
      // The CDK's defaults would add the implicit grant and the scope that lets people edit themselves.
      oAuth: {
        flows: { authorizationCodeGrant: true },
        scopes: [OAuthScope.OPENID, OAuthScope.EMAIL, OAuthScope.PROFILE],
        callbackUrls: [consoleUrl],
        logoutUrls: [consoleUrl],
      },
      preventUserExistenceErrors: true,
      refreshTokenValidity: Duration.days(1),
    });
    // A prefix must be unique in the Region and avoid words such as "aws". Hex digits do both.
    const stackSuffix = Fn.select(4, Fn.split('-', Fn.select(2, Fn.split('/', Aws.STACK_ID))));
    const domain = this.userPool.addDomain('Domain', {
      cognitoDomain: { domainPrefix: `leeward-${digest(installationName).slice(0, 6)}-${stackSuffix}` },
    });

    if (adminEmail !== undefined) {
      const admin = new CfnUserPoolUser(this, FIRST_ADMIN, {
        userPoolId,
        username: adminEmail,
        desiredDeliveryMediums: ['EMAIL'],
        userAttributes: [
          { name: 'email', value: adminEmail },
          { name: 'email_verified', value: 'true' },
        ],
      });
      const membership = { userPoolId, username: admin.ref, groupName: 'Admin' };
      const role = new CfnUserPoolUserToGroupAttachment(this, 'FirstAdminRole', membership);
      role.node.addDependency(...groups);
      // A later deploy may name someone else, or nobody. Only an administrator removes a person.
      for (const resource of [admin, role]) resource.applyRemovalPolicy(RemovalPolicy.RETAIN);
    }

    const { region, urlSuffix } = Stack.of(this);
    this.variables = {
      LEEWARD_OIDC_ISSUER: `https://cognito-idp.${region}.${urlSuffix}/${userPoolId}`,
      LEEWARD_OIDC_CLIENT_ID: client.userPoolClientId,
      LEEWARD_OIDC_GROUPS_CLAIM: 'cognito:groups',
      LEEWARD_COGNITO_DOMAIN: `https://${domain.domainName}.${signInHost(this)}.${region}.amazoncognito.com`,
      LEEWARD_COGNITO_POOL: userPoolId,
    };
  }

  grantManageUsers(grantee: IGrantable): void {
    this.userPool.grant(grantee, ...USER_ACTIONS.map((action) => `cognito-idp:${action}`));
  }

  /** The shell command that invites an administrator. */
  get inviteCommand(): string {
    const user = `--region ${Stack.of(this).region} --user-pool-id ${this.userPool.userPoolId} --username "$EMAIL"`;
    return (
      `EMAIL=you@example.com; aws cognito-idp admin-create-user ${user} ` +
      '--user-attributes Name=email,Value="$EMAIL" Name=email_verified,Value=true --desired-delivery-mediums EMAIL' +
      ` && aws cognito-idp admin-add-user-to-group ${user} --group-name Admin`
    );
  }
}

function newPool(scope: Construct, { consoleUrl, requireMfa, removalPolicy }: SignInProps): UserPool {
  return new UserPool(scope, 'Users', {
    selfSignUpEnabled: false,
    // The address is the user name. As an alias, access tokens would name people by a random id.
    signInAliases: { username: true },
    standardAttributes: { email: { required: true } },
    autoVerify: { email: true },
    signInCaseSensitive: false,
    accountRecovery: AccountRecovery.EMAIL_ONLY,
    // Cognito's sign-in page has people set up an authenticator app only if it is required.
    mfa: requireMfa ? Mfa.REQUIRED : Mfa.OPTIONAL,
    mfaSecondFactor: { otp: true, sms: false },
    passwordPolicy: {
      minLength: 12,
      requireLowercase: true,
      requireUppercase: true,
      requireDigits: true,
      requireSymbols: true,
    },
    userInvitation: {
      emailSubject: 'Your Leeward account',
      emailBody: `Sign in at ${consoleUrl} as {username} with the temporary password {####}`,
    },
    removalPolicy,
  });
}

/** GovCloud serves the sign-in page only at its FIPS address. */
function signInHost(scope: Construct): string {
  const { region } = Stack.of(scope);
  if (!Token.isUnresolved(region)) return region.startsWith('us-gov-') ? 'auth-fips' : 'auth';
  const isGovCloud = new CfnCondition(scope, 'IsGovCloud', {
    expression: Fn.conditionEquals(Aws.PARTITION, 'aws-us-gov'),
  });
  return Fn.conditionIf(isGovCloud.logicalId, 'auth-fips', 'auth').toString();
}

/** The logical id that the first administrator has under an `Api`, or would have if there were one. */
export function firstAdminId(api: Construct): string {
  const signIn = api.node.tryFindChild('SignIn') ?? new Construct(api, 'SignIn');
  const existing = signIn.node.tryFindChild(FIRST_ADMIN) as CfnResource | undefined;
  const admin = existing ?? new CfnResource(signIn, FIRST_ADMIN, { type: CfnUserPoolUser.CFN_RESOURCE_TYPE_NAME });
  const logicalId = Stack.of(api).getLogicalId(admin);
  if (!existing) signIn.node.tryRemoveChild(FIRST_ADMIN);
  return logicalId;
}
