import { Refusal } from '../../spec/errors';
import { isId } from '../../spec/names';
import { asText } from '../../spec/values/json';
import type { Actor } from '../access/audit';
import type { Commands } from '../commands';
import type { Services } from '../core/commit';
import { VARIABLES } from '../store/keys';
import { allItems } from '../store/paging';
import { type Asker, optional, question, text } from './question';
import { grantsOf } from './reach';

/** How the audit trail names the task. */
const actorOf = ({ attempt }: Asker): Actor => ({ name: `task:${attempt.dagId}/${attempt.instance}`, groups: [] });

function checkRead(asker: Asker): void {
  if (grantsOf(asker).readVariables) return;
  throw new Refusal('forbidden', 'This task has only the variables that its definition gives it, with `variable()`.');
}

function matches(pattern: string, key: string): boolean {
  const [start = '', end] = pattern.split('*');
  return end === undefined ? key === start : key.startsWith(start) && key.slice(start.length).endsWith(end);
}

/** Every DAG shares the variables, and only an Op may edit them, so a task changes only those that were deployed as its own. */
function checkChange(asker: Asker, key: string): string {
  if (grantsOf(asker).changeVariables?.some((pattern) => matches(pattern, key))) return key;
  throw new Refusal(
    'forbidden',
    `DAG "${asker.attempt.dagId}" may not change the variable "${key.slice(0, 250)}", since its own code does not set it by ` +
      'that name. Add it to changeVariables in the `allow` of its AirflowDags.',
  );
}

/** The installation's variables, as text, which is how Airflow keeps them. */
export function variableQuestions({ ports: { store }, factLoader }: Services, commands: Commands) {
  return {
    variable: question({ key: text }, async (asker, { key }) => {
      checkRead(asker);
      const variable = isId(key) ? await factLoader.withFacts((fact) => fact('variable', key)) : undefined;
      return variable && asText(variable.value);
    }),

    variableKeys: question({}, async (asker) => {
      checkRead(asker);
      return (await allItems(store, VARIABLES)).map(({ sort }) => sort);
    }),

    setVariable: question({ key: text, value: text, description: optional(text) }, (asker, { key, ...value }) =>
      commands.setVariable(checkChange(asker, key), value, actorOf(asker)),
    ),

    deleteVariable: question({ key: text }, (asker, { key }) =>
      commands.deleteVariable(checkChange(asker, key), actorOf(asker)),
    ),
  };
}
