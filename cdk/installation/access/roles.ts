import { ArnFormat, Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { installationNames } from '../../../lib/spec/deploy/deployment';
import { ValueError } from '../../../lib/spec/errors';
import type { DagAccess } from '../../../lib/spec/roles';
import {
  BUILT_IN_ROLES,
  iamPath,
  isRoleName,
  PERMISSIONS,
  ROLE_RULE,
  type RoleProps,
  type RoleSettings,
} from '../../../lib/spec/roles';
import { at, knownOnly, listOf, oneOf, text, wrong } from '../../synthesis/checks';
import type { IOrchestrator } from '../orchestrator';

/**
 * The most that the roles may take as JSON. They are passed in the API function's environment, which Lambda limits to 4
 * KB.
 */
const SETTINGS_BYTES = 2400;
/** A wildcard here would match slashes too, and so a path under another role that merely mentions this one. */
const METHODS = ['GET', 'POST', 'PUT', 'DELETE'];

/** An orchestrator that was found by name has no `known` roles to check against. */
export function checkRole(what: string, role: string, known: readonly string[] | undefined): string {
  if (!isRoleName(role)) throw wrong(what, role, ROLE_RULE);
  return known ? oneOf(what, role, known) : role;
}

export function checkRoles(roles: RoleSettings, { ownProvider }: { ownProvider: boolean }): void {
  for (const [name, role] of Object.entries(roles)) {
    checkRole('a name in roles', name, undefined);
    knownOnly(role, Object.hasOwn(BUILT_IN_ROLES, name) ? ['groups'] : ['permissions', 'dags', 'groups']);
    if (!Object.hasOwn(BUILT_IN_ROLES, name)) checkCustomRole(`roles.${name}`, role);
    if (role.groups && !ownProvider)
      throw new ValueError(
        `roles.${name}.groups needs the prop oidc. In Cognito, each role is the group of its own name.`,
      );
    for (const group of listOf(`roles.${name}.groups`, role.groups ?? [])) text(`a group in roles.${name}`, group, 200);
  }
  const bytes = Buffer.byteLength(JSON.stringify(roles));
  if (bytes > SETTINGS_BYTES)
    throw new ValueError(
      `roles take ${bytes} bytes as JSON, and there is room for ${SETTINGS_BYTES}. Merge some of them.`,
    );
}

function checkCustomRole(what: string, { permissions = [], dags = 'declared' }: RoleProps): void {
  for (const permission of listOf(`${what}.permissions`, permissions))
    oneOf(`a permission in ${what}`, permission, PERMISSIONS);
  if (!permissions.includes('read'))
    throw new ValueError(`${what}.permissions lacks "read", which all others build on. Add it.`);
  oneOf(`${what}.dags`, dags, ['all', 'declared']);
  // Whoever manages users can make an Admin, and dead letters can be about any DAG.
  const unbounded = permissions.find((permission) => permission === 'manage_users' || permission === 'dead_letters');
  if (unbounded && dags === 'declared')
    throw new ValueError(
      `${what} is kept to its own DAGs, and "${unbounded}" reaches beyond them. Remove it, or set dags: 'all'.`,
    );
}

export function grantRole(orchestrator: IOrchestrator, grantee: IGrantable, role: string): Grant {
  at(`Orchestrator "${orchestrator.node.path}"`, () => checkRole('the role to grant', role, orchestrator._roleNames));
  const reader = Construct.isConstruct(grantee) ? grantee : orchestrator;
  const resourceArns = METHODS.map((method) =>
    Stack.of(reader).formatArn({
      service: 'execute-api',
      resource: orchestrator._sharedValue(reader, 'api-id'),
      resourceName: `$default/${method}${iamPath(role)}/*`,
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    }),
  );
  // The command line finds the API by this parameter.
  const resourceName = `${installationNames(orchestrator.installationName).parameterPrefix.slice(1)}api-id`;
  const parameter = Stack.of(reader).formatArn({ service: 'ssm', resource: 'parameter', resourceName });
  return Grant.addToPrincipal({ grantee, actions: ['execute-api:Invoke'], resourceArns }).combine(
    Grant.addToPrincipal({ grantee, actions: ['ssm:GetParameter'], resourceArns: [parameter] }),
  );
}

const MAX_ROLES = 20;

export function accessOf(access: Partial<DagAccess>, { _roleNames: known }: IOrchestrator): DagAccess {
  knownOnly(access, ['read', 'write']);
  const roles = (kind: keyof DagAccess): string[] =>
    [...new Set(listOf(`access.${kind}`, access[kind] ?? [], MAX_ROLES))]
      .map((role) => checkRole(`a role in access.${kind}`, role, known))
      .sort();
  return { read: roles('read'), write: roles('write') };
}
