import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type AppOptions, consoleAddress, createApp } from '../../api/app';
import { builtFile } from '../../local/package-files';
import { Refusal } from '../../spec/errors';

const HOST = '127.0.0.1';
const USUAL_PORT = 8080;

interface ServerOptions extends Omit<AppOptions, 'signIn' | 'consoleDirectory'> {
  readonly port: number | undefined;
  readonly user: string;
  /** A change waits for this, so that a run which is triggered just after a save has the saved code. */
  reloaded(): Promise<void>;
}

/** Serves the API and the console on loopback, to whoever has the token in the address. */
export async function serveConsole({ port, user, reloaded, ...options }: ServerOptions) {
  const token = randomBytes(24).toString('base64url');
  const app = createApp({ ...options, signIn: { kind: 'token', token, user }, consoleDirectory: builtFile('console') });
  const server = createServer(
    getRequestListener(async (request, env) => {
      if (request.method !== 'GET') await reloaded();
      return app.fetch(request, env);
    }),
  );
  await listen(server, port ?? USUAL_PORT).catch((error: NodeJS.ErrnoException) => {
    if (port === undefined) return listen(server, 0);
    const reason = error.code === 'EADDRINUSE' ? 'is in use' : `cannot be used (${error.code})`;
    throw new Refusal('conflict', `Port ${port} ${reason}. Choose another with --port, or leave it out.`);
  });

  const origin = `http://${HOST}:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    token,
    address: consoleAddress(origin, token),
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function listen(server: Server, port: number): Promise<void> {
  await once(server.listen(port, HOST), 'listening');
}
