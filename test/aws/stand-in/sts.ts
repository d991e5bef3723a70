import { OFFLINE } from '../../support/offline';
import { type Received, signerOf } from './http-api';
import type { Answer } from './protocol';

/** An assumed role. ECS names a task's session after the task. */
export interface Session {
  /** The role's ARN. */
  readonly role: string;
  readonly name: string;
}

/** GetCallerIdentity, which answers in XML unless it is asked for JSON. An assumed role's ARN has no path. */
export function callerIdentity(request: Received, { role, name }: Session): Answer {
  const account = { region: OFFLINE.AWS_REGION, secretOf: () => OFFLINE.AWS_SECRET_ACCESS_KEY, allows: () => true };
  const refuse = (statusCode: number, code: string): Answer => ({
    statusCode,
    headers: { 'content-type': 'text/xml' },
    body: `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code></Error></ErrorResponse>`,
  });
  if (!signerOf(request, 'sts', account)) return refuse(403, 'SignatureDoesNotMatch');
  if (new URLSearchParams(request.body).get('Action') !== 'GetCallerIdentity') return refuse(400, 'InvalidAction');
  const Account = role.split(':')[4];
  const Arn = `arn:aws:sts::${Account}:assumed-role/${role.split('/').at(-1)}/${name}`;
  const result = { Arn, UserId: userIdOf(name), Account };
  if (request.headers.accept === 'application/json') {
    const body = JSON.stringify({ GetCallerIdentityResponse: { GetCallerIdentityResult: result } });
    return { statusCode: 200, headers: { 'content-type': 'application/json' }, body };
  }
  const fields = Object.entries(result).map(([tag, text]) => `<${tag}>${text}</${tag}>`);
  return {
    statusCode: 200,
    headers: { 'content-type': 'text/xml' },
    body: `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>${fields.join('')}</GetCallerIdentityResult></GetCallerIdentityResponse>`,
  };
}

/** An assumed role's id, and the name of its session. */
export function userIdOf(sessionName: string): string {
  return `AROAREHEARSAL:${sessionName}`;
}
