import { ApiError, type Client, type RunId } from '../../client';
import { splitInstanceId } from '../../engine/run/states/instance';
import { Refusal } from '../../spec/errors';
import { suggest } from '../input/suggest';
import { readRange } from '../input/times';
import { readList } from './pages';

type CommandArguments = Readonly<Record<string, unknown>>;

const CANDIDATES = 5;
const SEARCHED = 10_000;

/** How to list the existing names of each kind, keyed by the name of the command's argument. */
const KNOWN: Readonly<Record<string, (client: Client, given: CommandArguments) => Promise<string[]>>> = {
  dag: (client, { dag }) =>
    client.dag(String(dag)).then(
      ({ id }) => [id],
      () => dagIds(client),
    ),
  dags: dagIds,
  task: taskIds,
  tasks: taskIds,
  pool: async ({ pools }) => (await readList(pools, SEARCHED)).map(({ name }) => name),
  asset: async ({ assets }) => (await readList(assets, SEARCHED)).map(({ name }) => name),
  connection: async ({ connections }) => (await readList(connections, SEARCHED)).map(({ id }) => id),
  variable: async ({ variables }) => (await readList(variables, SEARCHED)).map(({ key }) => key),
};

async function dagIds({ dags }: Client): Promise<string[]> {
  return (await readList(dags, SEARCHED)).map(({ id }) => id);
}

async function taskIds(client: Client, { dag }: CommandArguments): Promise<string[]> {
  return (await client.dag(String(dag))).tasks.map(({ id }) => id);
}

/** Adds a suggestion for the first of a command's arguments that names nothing. */
export async function explainMissing(client: Client, error: ApiError, given: CommandArguments): Promise<ApiError> {
  for (const [kind, value] of Object.entries(given)) {
    const names = [value].flat().filter((name) => typeof name === 'string');
    const suspects = names.filter((name) => error.message.includes(`"${name}"`));
    // A caller who may not list them still gets the error.
    const known = suspects.length > 0 ? await KNOWN[kind]?.(client, given).catch(() => undefined) : undefined;
    const unknown = suspects.map((name) => splitInstanceId(name).task).find((name) => !known?.includes(name));
    if (!known || !unknown) continue;
    const [firstSentence] = error.message.split(/(?<=\.) /);
    return new ApiError(error.code, `${firstSentence} ${suggest(unknown, known)}`);
  }
  return error;
}

/** A run is named by its id, by `latest`, by its logical date, or by a part of its id that no other has. */
export async function findRun(client: Client, dagId: string, name = 'latest'): Promise<RunId> {
  const { timezone, recentRuns } = await client.dag(dagId);
  const isWhole = /^(scheduled__.+\+00:00|\w+__.+__[\da-f]{10})$/.test(name);
  if (isWhole) return { dagId, runId: name };

  const isDate = /^\d{4}-\d\d-\d\d/.test(name);
  const filter = name === 'latest' ? {} : isDate ? readRange({ from: name, to: name }, timezone) : { search: name };
  const limit = name === 'latest' ? 0 : CANDIDATES;
  const found = (await readList((page) => client.runs({ dagId, ...filter, ...page }), limit)).map((run) => run.runId);
  const [runId] = found;
  if (runId !== undefined && found.length === 1) return { dagId, runId };
  if (runId !== undefined) {
    const shown = [...found.slice(0, CANDIDATES), ...(found.length > CANDIDATES ? ['and more'] : [])];
    throw new Refusal('invalid', `"${name}" fits several runs of "${dagId}". Choose one:\n  ${shown.join('\n  ')}`);
  }
  const recent = recentRuns.map((run) => run.runId);
  throw new Refusal('not_found', `DAG "${dagId}" has no run "${name}". ${suggest(name, recent.slice(0, CANDIDATES))}`);
}
