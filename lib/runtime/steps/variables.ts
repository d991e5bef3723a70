import { isId } from '../../spec/names';
import { asText } from '../../spec/values/json';
import type { Actor } from '../access/audit';
import type { Commands } from '../commands';
import type { Services } from '../core/commit';
import { VARIABLES } from '../store/keys';
import { allItems } from '../store/paging';
import { type Asker, optional, question, text } from './question';

/** How the audit trail names the task. */
const actorOf = ({ attempt }: Asker): Actor => ({ name: `task:${attempt.dagId}/${attempt.instance}`, groups: [] });

/** The installation's variables, as text, which is how Airflow keeps them. */
export function variableQuestions({ ports: { store }, factLoader }: Services, commands: Commands) {
  return {
    variable: question({ key: text }, async (_asker, { key }) => {
      const variable = isId(key) ? await factLoader.withFacts((fact) => fact('variable', key)) : undefined;
      return variable && asText(variable.value);
    }),

    variableKeys: question({}, async () => (await allItems(store, VARIABLES)).map(({ sort }) => sort)),

    setVariable: question({ key: text, value: text, description: optional(text) }, (asker, { key, ...value }) =>
      commands.setVariable(key, value, actorOf(asker)),
    ),

    deleteVariable: question({ key: text }, (asker, { key }) => commands.deleteVariable(key, actorOf(asker))),
  };
}
