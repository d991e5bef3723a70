import { createServer, type Server } from 'node:http';
import { gunzipSync } from 'node:zlib';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { Moto } from './moto';

/** A `fetch` that reaches a function as an HTTP API does, in payload format 2.0. It opens no connection to the URL. */
export function apiGateway(moto: Moto, functionArn: string): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const { host, pathname, search } = new URL(request.url);
    const reply = await moto.invoke<APIGatewayProxyStructuredResultV2>(functionArn, {
      version: '2.0',
      routeKey: '$default',
      rawPath: pathname,
      rawQueryString: search.slice(1),
      headers: { ...Object.fromEntries(request.headers), host, 'accept-encoding': 'gzip' },
      requestContext: { domainName: host, stage: '$default', http: { method: request.method, path: pathname } },
      body: (await request.text()) || undefined,
      isBase64Encoded: false,
    });
    const headers = new Headers(Object.entries(reply.headers ?? {}).map(([name, value]) => [name, String(value)]));
    const bytes = Buffer.from(reply.body ?? '', reply.isBase64Encoded ? 'base64' : 'utf8');
    const body = headers.get('content-encoding') === 'gzip' ? gunzipSync(bytes) : bytes;
    return new Response(body.length > 0 ? body : null, { status: reply.statusCode, headers });
  };
}

/** Serves pages through such a `fetch`, for a program that opens connections of its own. */
export function pageServer(reach: () => Promise<typeof fetch>): Server {
  return createServer((request, response) => {
    reach()
      .then((get) => get(`http://${request.headers.host}${request.url}`))
      .then(async (reply) => response.writeHead(reply.status).end(await reply.text()))
      .catch((error) => response.writeHead(502).end(String(error)));
  });
}
