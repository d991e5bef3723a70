import { expect, test } from 'vitest';
import type { Directory } from '../../lib/runtime/access/directory';
import type { Item } from '../../lib/runtime/ports';
import { keyOf } from '../../lib/runtime/store/keys';
import { STORE_FORMAT } from '../../lib/runtime/store/migrations';
import { company, SETUP } from './company';
import { install, ORIGIN, TOKEN } from './installation';

interface Route {
  method: string;
  path: string;
  operationId: string;
  'x-permission': string;
}

async function publishedRoutes() {
  const { app } = await install();
  const response = await app.request(`${ORIGIN}/api/v1/openapi.json`, {
    headers: { Authorization: `Bearer ${TOKEN}` },
  });
  const { paths } = (await response.json()) as { paths: Record<string, Record<string, Route>> };
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method: method.toUpperCase(), path })),
  );
  return { app, routes };
}

const published = publishedRoutes();

test('every route that is served is published, with its permission', async () => {
  const { app, routes } = await published;
  const served = app.routes
    .filter(({ path }) => path.startsWith('/api/v1'))
    .map(({ method, path }) => `${method} ${path}`);
  const documented = routes.map(({ method, path }) => `${method} /api/v1${path.replace(/\{(\w+)\}/g, ':$1')}`);
  expect(new Set(served)).toEqual(new Set(documented));
  expect(routes.filter((route) => !route['x-permission'])).toEqual([]);
});

const select = { pattern: '*' };
const dates = { from: '2029-11-01', to: '2029-11-01' };
const BODIES: Record<string, object> = {
  clearTasks: { tasks: ['load'] },
  clearRange: { from: '2020-01-01', to: '2020-01-02' },
  backfillAsset: { name: 'orders', from: '2090-01-01', to: '2090-01-02' },
  markTasks: { tasks: ['load'], state: 'success' },
  previewBackfill: dates,
  startBackfill: dates,
  steerBackfill: { state: 'paused' },
  steerRepair: { state: 'paused' },
  setPool: { slots: 2 },
  previewAssetUpdate: { name: 'orders' },
  updateAsset: { name: 'orders' },
  pauseInBulk: { select },
  resumeInBulk: { select },
  triggerInBulk: { select },
  clearInBulk: { select, from: '2029-01-01T00:00:00Z' },
  cancelInBulk: { select },
  inviteUser: { email: 'bo@example.com', roles: ['Viewer'] },
  setRoles: { roles: [] },
  setConnection: { value: 'postgres://db.invalid/x' },
  setVariable: { value: 1 },
  importConnections: { text: '{"b":"postgres://db.invalid/x"}', format: 'json' },
  importVariables: { text: '{"b":1}' },
  importPools: { text: '{"b":{"slots":1}}' },
  discardDeadLetters: { ids: ['one'] },
};

const users: Directory = {
  list: async () => ({ items: [] }),
  invite: async () => {},
  setRoles: async () => {},
  remove: async () => {},
};

/** It touches no DAG, so every caller who may clear tasks may steer it. */
function pausedRepair(id: string): Item {
  const address = { kind: 'repair', id } as const;
  const plan = { title: 'Refresh', by: 'setup', concurrency: 1, dagIds: [] };
  const counts = { success: 0, failed: 0, passed: 0 };
  const record = { id, plan, state: 'paused', createdAt: 0, total: 1, cursor: 0, active: [], counts };
  return { ...keyOf(address), revision: 1, body: { format: STORE_FORMAT, address, record, outbox: [] } };
}

function requestFor({ method, path, operationId }: Route, values: Record<string, string>) {
  const instance = { listChildren: 'load', answerTask: 'sign', explainInstance: 'query' }[operationId] ?? 'extract';
  const all: Record<string, string> = { ...values, instance, tryNumber: '1' };
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(all[name] ?? 'other'));
  const note = `Because of ${operationId}`;
  const query =
    { getLineage: '?name=orders', getPartitions: '?name=orders', listChanges: `?since=${values.version}` }[
      operationId
    ] ?? '';
  if (method === 'GET') return { url: filled + query, note };
  if (method === 'DELETE') return { url: `${filled}?note=${encodeURIComponent(note)}`, note };
  return { url: filled, note, body: JSON.stringify({ ...BODIES[operationId], note }) };
}

// Stated here, and not derived from the permissions that routes declare, so that a wrong declaration fails.
type Rule = (route: Route) => boolean;
const forAdmins: Rule = ({ path }) => /^\/(users|roles|audit)/.test(path);
const forOps: Rule = ({ method, path }) =>
  /^\/(connections|variables|imports|dead-letters)/.test(path) || (path.startsWith('/pools') && method !== 'GET');
const asUser: Rule = (route) => !forAdmins(route) && !forOps(route);
const asViewer: Rule = (route) => asUser(route) && route.method === 'GET';

interface Caller {
  groups?: string[];
  may: Rule;
  reads?: string[];
  writes?: string[];
}

const OPEN = ['shop', 'front', 'child'];
const ALL = [...OPEN, 'ledger', 'payroll', 'vault'];

test.each<[string, Caller]>([
  ['no credentials', { may: ({ path }) => path === '/sign-in' }],
  ['no role', { groups: ['Marketing', 'Auditor'], may: ({ path }) => path === '/sign-in' || path === '/me' }],
  ['Viewer', { groups: ['Viewer'], may: asViewer, reads: OPEN }],
  ['User', { groups: ['User'], may: asUser, reads: ['ledger'], writes: OPEN }],
  ['Op', { groups: ['Op'], may: (route) => !forAdmins(route), writes: OPEN }],
  ['Admin', { groups: ['Admin'], may: () => true, writes: ALL }],
  [
    'Finance',
    {
      groups: ['Finance'],
      may: (route) => asUser(route) && !route.path.startsWith('/assets/updates'),
      writes: ['ledger'],
    },
  ],
  [
    'Finance and Viewer',
    {
      groups: ['Finance', 'Viewer'],
      may: (route) => asUser(route) && !route.path.startsWith('/assets/updates'),
      reads: OPEN,
      writes: ['ledger'],
    },
  ],
  ['Auditor', { groups: ['compliance'], may: (route) => asViewer(route) || route.path === '/audit', reads: OPEN }],
])('every route, with %s', async (_who, { groups, may, reads = [], writes = [] }) => {
  const [{ routes }, { app, runs, runtime, tokenFor, world }] = await Promise.all([published, company({ users })]);
  await runtime.setConnection('other', { value: 'postgres://db.invalid/x' }, SETUP);
  await world.store.put(pausedRepair('other'));
  await runtime.setVariable('other', { value: 0 }, SETUP);
  const headers = {
    'Content-Type': 'application/json',
    ...(groups && { Authorization: `Bearer ${await tokenFor(...groups)}` }),
  };
  const hidden = ALL.filter((dagId) => !reads.includes(dagId) && !writes.includes(dagId));
  const trail = async () => (await runtime.audit({ by: 'ada', limit: 1000 })).items;

  function expected(route: Route, dagId: string | undefined) {
    if (!may(route)) return groups ? 403 : 401;
    if (dagId === undefined || writes.includes(dagId)) return 'ok';
    if (hidden.includes(dagId)) return 404;
    return route.method === 'GET' ? 'ok' : 403;
  }

  // Reads come while there is most to give away, and cancels once nothing else needs the runs.
  const turn = ({ method, operationId }: Route) => (method === 'GET' ? 0 : operationId.startsWith('cancel') ? 2 : 1);
  for (const route of routes.toSorted((a, b) => turn(a) - turn(b))) {
    for (const run of route.path.includes('{dagId}') ? Object.values(runs) : [undefined]) {
      const { url, body, note } = requestFor(route, run ?? {});
      const response = await app.request(`/api/v1${url}`, { method: route.method, headers, body });
      const reply = await response.text();
      const about = `${route.operationId} ${run?.dagId ?? ''}: ${reply}`;
      expect(response.ok ? 'ok' : response.status, about).toBe(expected(route, run?.dagId));

      if (response.status === 404) expect(JSON.parse(reply).error.message).toBe(`There is no DAG "${run?.dagId}".`);
      else if (route.path !== '/openapi.json')
        expect(
          hidden.filter((dagId) => new RegExp(`\\b${dagId}\\b`).test(reply)),
          about,
        ).toEqual([]);

      const changes = response.ok && route.method !== 'GET' && !route.path.endsWith('/preview');
      const entries = (await trail()).filter((entry) => entry.note === note && (!run || entry.dagId === run.dagId));
      if (!changes || !route.path.startsWith('/bulk')) expect(entries, about).toHaveLength(changes ? 1 : 0);
    }
  }

  // Nothing changes without an entry, so this also shows what the bulk actions left alone.
  const touched = (await trail()).flatMap(({ dagId }) => dagId ?? []);
  expect([...new Set(touched)].sort()).toEqual(writes.toSorted());
});
