import { Token } from 'aws-cdk-lib';
import type { SignInVariables } from '../../../lib/spec/deploy/deployment';
import { knownOnly, listOf, optional, text, wrong } from '../../synthesis/checks';

/** A public client that uses the code flow with PKCE. Register `consoleUrl` as its callback and sign-out address. */
export interface OidcProps {
  /** Exactly as its tokens state it, such as `https://example.okta.com/oauth2/default`. */
  readonly issuer: string;
  readonly clientId: string;
  /**
   * The claim of the access token that lists a person's groups.
   * @default 'groups'
   */
  readonly groupsClaim?: string;
  /**
   * The `aud` that access tokens must have.
   * @default - the client id
   */
  readonly audience?: string;
  /**
   * What the console asks for.
   * @default ['openid', 'email', 'profile']
   */
  readonly scopes?: readonly string[];
}

export function oidcVariables(oidc: OidcProps): SignInVariables {
  knownOnly(oidc, ['issuer', 'clientId', 'groupsClaim', 'audience', 'scopes']);
  const word = (name: string, value: string): string => {
    if (Token.isUnresolved(value) || /^\S+$/.test(text(`oidc.${name}`, value, 300))) return value;
    throw wrong(`oidc.${name}`, value, 'text with no space');
  };
  const issuer = word('issuer', oidc.issuer);
  if (!Token.isUnresolved(issuer) && !(URL.canParse(issuer) && issuer.startsWith('https://')))
    throw wrong('oidc.issuer', issuer, 'a full address that starts with https://');
  const scopes = optional(oidc.scopes, (given) =>
    listOf('oidc.scopes', given, 10).map((scope) => word('scopes', scope)),
  );
  if (scopes && !scopes.includes('openid')) throw wrong('oidc.scopes', scopes.join(' '), 'a list that has "openid"');
  return {
    LEEWARD_OIDC_ISSUER: issuer,
    LEEWARD_OIDC_CLIENT_ID: word('clientId', oidc.clientId),
    LEEWARD_OIDC_GROUPS_CLAIM: word('groupsClaim', oidc.groupsClaim ?? 'groups'),
    ...(oidc.audience !== undefined && { LEEWARD_OIDC_AUDIENCE: word('audience', oidc.audience) }),
    ...(scopes && { LEEWARD_OIDC_SCOPES: scopes.join(' ') }),
  };
}
