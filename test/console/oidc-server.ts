import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair } from 'jose';
import Provider, { type KoaContextWithOIDC } from 'oidc-provider';
import { listen } from '../api/listen';

export const CLIENT_ID = 'console';
export const AUDIENCE = 'urn:leeward:api';

const GROUPS: Record<string, string[]> = {
  uma: ['User'],
  fay: ['User', 'treasury'],
  vic: ['Viewer'],
  nobody: ['Marketing'],
};

const form = (button: string, fields: string, action = '') =>
  `<!doctype html><form method="post" action="${action}">${fields}<button>${button}</button></form>`;

/** A real OpenID provider that requires PKCE. Only its pages are ours: its own fetch fonts from another host. */
export async function startProvider(consoleOrigin: string) {
  const server = await listen();
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const provider = new Provider(server.origin, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [crypto.randomUUID()] },
    clients: [
      {
        client_id: CLIENT_ID,
        token_endpoint_auth_method: 'none',
        grant_types: ['authorization_code', 'refresh_token'],
        redirect_uris: [`${consoleOrigin}/`],
        post_logout_redirect_uris: [`${consoleOrigin}/`],
      },
    ],
    pkce: { required: () => true },
    ttl: { AccessToken: 600, IdToken: 3600, RefreshToken: 3600, Grant: 3600, Interaction: 3600, Session: 3600 },
    clientBasedCORS: (_context, origin) => origin === consoleOrigin,
    issueRefreshToken: () => true,
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    extraTokenClaims: (_context, token) => ('accountId' in token ? { groups: GROUPS[token.accountId] } : undefined),
    renderError(context, out) {
      context.body = out;
    },
    features: {
      devInteractions: { enabled: false },
      revocation: { enabled: true },
      rpInitiatedLogout: {
        logoutSource(context, hidden) {
          context.body = `<!doctype html>${hidden}<button form="op.logoutForm" name="logout" value="yes">End session</button>`;
        },
      },
      resourceIndicators: {
        defaultResource: () => AUDIENCE,
        useGrantedResource: () => true,
        getResourceServerInfo: () => ({ scope: '', audience: AUDIENCE, accessTokenFormat: 'jwt' }),
      },
    },
  });

  const grants: unknown[] = [];
  provider.on('grant.success', ({ oidc }: KoaContextWithOIDC) => grants.push(oidc.params?.grant_type));
  let revocations = 0;
  provider.on('grant.revoked', () => revocations++);

  const protocol = provider.callback();
  server.handle(async (request, response) => {
    if (!request.url?.startsWith('/interaction/')) return protocol(request, response);
    if (request.method === 'GET') {
      return response
        .setHeader('Content-Type', 'text/html')
        .end(form('Continue', '<input name="user" aria-label="User">'));
    }
    const accountId = new URLSearchParams(await text(request)).get('user') ?? '';
    if (!(accountId in GROUPS)) {
      return provider.interactionFinished(request, response, {
        error: 'access_denied',
        error_description: 'No such user',
      });
    }
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope('openid');
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });

  return { issuer: server.origin, grants, revocations: () => revocations, close: server.close };
}
