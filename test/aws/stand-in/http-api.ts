import { createHash, createHmac } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';

export interface Received {
  readonly method: string;
  /** The path and the query, as they were sent. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: string;
}

export interface Account {
  readonly region: string;
  secretOf(accessKey: string): string;
  /** Whether IAM lets this key call the routes of this role. */
  allows(accessKey: string, role: string): boolean;
}

const hash = (data: string) => createHash('sha256').update(data).digest('hex');
const encode = (part: string) =>
  encodeURIComponent(part).replace(/[!'()*]/g, (found) => `%${found.charCodeAt(0).toString(16).toUpperCase()}`);

/**
 * The access key, if the signature holds. It is worked out here from the bytes that came, without an SDK. AWS does not
 * say whether an HTTP API verifies the path as sent or as decoded, so the signature must hold for both.
 */
export function signerOf({ method, url, headers, body }: Received, service: string, account: Account) {
  const form = /^AWS4-HMAC-SHA256 Credential=([\w-]+)\/(\d{8})\/\S+ SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, key = '', day = '', signed = '', signature] = form.exec(String(headers.authorization)) ?? [];
  const { pathname, searchParams } = new URL(url, 'http://gateway.invalid');
  searchParams.sort();
  const holdsFor = (path: string) => {
    const canonical = [
      method,
      path.split('/').map(encode).join('/'),
      [...searchParams].map((pair) => pair.map(encode).join('=')).join('&'),
      ...signed.split(';').map((name) => `${name}:${headers[name]}`),
      '',
      signed,
      hash(body),
    ].join('\n');
    const scope = [day, account.region, service, 'aws4_request'];
    const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope.join('/'), hash(canonical)].join('\n');
    let mac = Buffer.from(`AWS4${account.secretOf(key)}`);
    for (const part of [...scope, toSign]) mac = createHmac('sha256', mac).update(part).digest();
    return mac.toString('hex') === signature;
  };
  return [pathname, decodeURIComponent(pathname)].every(holdsFor) ? key : undefined;
}

/** What an HTTP API gives its function, in payload format 2.0. Undefined if the IAM authorizer refuses the request. */
export function eventOf(request: Received, account: Account) {
  const { method, url, headers, body } = request;
  const { pathname, search } = new URL(url, 'http://gateway.invalid');
  // Despite its name the path is decoded, and it is cut at any "?" that decoding uncovers (hotsock/voker#8).
  const [rawPath = ''] = decodeURIComponent(pathname).split('?');
  const [, role] = /^\/iam\/([^/]+)\/./.exec(rawPath) ?? [];
  const key = role && signerOf(request, 'execute-api', account);
  if (role && !(key && account.allows(key, role))) return undefined;
  const routeKey = role ? `ANY /iam/${role}/{proxy+}` : '$default';
  const authorizer = role && { iam: { userArn: `arn:aws:iam::111111111111:user/${key}` } };
  return {
    ...{ version: '2.0', routeKey, rawPath, rawQueryString: search.slice(1), headers },
    requestContext: {
      domainName: headers.host,
      stage: '$default',
      routeKey,
      authorizer,
      http: { method, path: rawPath },
    },
    body: body || undefined,
    isBase64Encoded: false,
  };
}

export const forbidden = () => Response.json({ message: 'Forbidden' }, { status: 403 });

/** The reply that a function's result becomes, as `fetch` would give it. */
export function responseOf(reply: APIGatewayProxyStructuredResultV2): Response {
  const headers = new Headers(Object.entries(reply.headers ?? {}).map(([name, value]) => [name, String(value)]));
  const bytes = Buffer.from(reply.body ?? '', reply.isBase64Encoded ? 'base64' : 'utf8');
  const body = headers.get('content-encoding') === 'gzip' ? gunzipSync(bytes) : bytes;
  return new Response(body.length > 0 ? body : null, { status: reply.statusCode, headers });
}
