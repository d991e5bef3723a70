import { chownSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, scratch } from '../support/places';
import { Program, run } from '../support/processes';
import { until } from '../support/timing';

const RELEASES = '/usr/lib/postgresql';

export interface Postgres {
  readonly version: string;
  readonly port: number;
  /** What follows the scheme in its URL. */
  readonly address: string;
  /** The rows, with `|` between columns. */
  query(sql: string): Promise<string>;
  stop(): Promise<void>;
}

/** A new server on loopback, with Debian's build and default settings but for those given. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<Postgres> {
  const release = existsSync(RELEASES) && readdirSync(RELEASES).sort((a, b) => Number(b) - Number(a))[0];
  const bin = join(RELEASES, release || '', 'bin');
  if (!existsSync(join(bin, 'initdb'))) throw new Error('PostgreSQL is missing. Run: apt-get install postgresql');

  const [data, port] = [scratch('postgres'), await freePort()];
  const options = { cwd: data, env: {}, ...(await unprivileged(data)) };
  await run(join(bin, 'initdb'), ['-D', data, '-U', 'bench', '-A', 'trust', '-E', 'UTF8', '--no-sync'], options);
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', ...settings };
  const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  const server = new Program(join(bin, 'postgres'), ['-D', data, ...flags], options);

  const address = `bench@127.0.0.1:${port}/postgres`;
  const query = async (sql: string) =>
    (await run(join(bin, 'psql'), ['-XAt', '-c', sql, `postgresql://${address}`], { env: {} })).trim();
  const version = await until('PostgreSQL', 200, () => {
    server.checkAlive();
    return query('SHOW server_version').catch(() => undefined);
  });
  return { version: `PostgreSQL ${version.split(' ')[0]}`, port, address, query, stop: () => server.stop('SIGINT') };
}

/** PostgreSQL refuses to run as root. */
async function unprivileged(data: string): Promise<{ uid?: number; gid?: number }> {
  if (process.getuid?.() !== 0) return {};
  const [uid, gid] = [Number(await run('id', ['-u', 'postgres'])), Number(await run('id', ['-g', 'postgres']))];
  chownSync(data, uid, gid);
  return { uid, gid };
}
