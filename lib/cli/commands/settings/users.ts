import type { Command } from 'commander';
import { apiAction, type CommandContext, readCommand, writeCommand } from '../../context/context';
import { stateSpan, time } from '../../output/format';

export function addUsers(program: Command): void {
  const users = program.command('users').description("manage the people in a deployment's Cognito user pool");
  readCommand(users, 'list', 'list people').action(apiAction(list));
  readCommand(users, 'roles', 'list the roles that there are').action(apiAction(roles));
  writeCommand(users, 'invite <email> <roles...>', 'send someone a temporary password, or a new one').action(
    apiAction(invite),
  );
  writeCommand(users, 'set-roles <user> <roles...>', "replace someone's roles").action(apiAction(setRoles));
  writeCommand(users, 'remove <user>', 'remove someone').action(apiAction(remove));
}

function list(context: CommandContext): Promise<void> {
  // Cognito's pages are smaller than Leeward's own.
  return context.list(({ after }) => context.client.users({ after }), {
    user: ({ name }) => name,
    state: ({ state }) => stateSpan(state),
    created: ({ createdAt }) => time(createdAt),
    roles: (user) => user.roles.join(', '),
  });
}

function roles(context: CommandContext): Promise<void> {
  return context.list(context.client.roles, {
    role: ({ name }) => name,
    dags: ({ dags }) => dags,
    groups: ({ groups }) => groups.join(', '),
    permissions: ({ permissions }) => permissions.join(', '),
  });
}

async function invite(context: CommandContext, email: string, names: string[]): Promise<void> {
  await context.client.inviteUser({ email, roles: names, note: context.note });
  context.done({ name: email, roles: names }, `Invited ${email} as ${names.join(', ')}.`);
}

async function setRoles(context: CommandContext, name: string, names: string[]): Promise<void> {
  await context.client.setRoles(name, { roles: names, note: context.note });
  context.done({ name, roles: names }, `${name} is ${names.join(', ')} from their next access token.`);
}

async function remove(context: CommandContext, name: string): Promise<void> {
  await context.client.removeUser(name, { note: context.note });
  context.done({ name }, `Removed ${name}. An access token that they hold lasts until it expires.`);
}
