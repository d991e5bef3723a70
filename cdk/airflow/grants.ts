import type { Grants } from '../../lib/spec/dag';
import { prefixed } from '../../lib/spec/errors';
import { ID_RULE, isId } from '../../lib/spec/names';
import { flag, knownOnly, listOf, optional, text, wrong } from '../synthesis/checks';
import type { DescribedDag } from './description';
import type { Report } from './report';

/** What one DAG's tasks may do, besides what the code in the folder shows that they do. */
export interface AirflowAllowance {
  /**
   * Whether they may read the XComs of the DAG's earlier runs.
   * @default - only if its code names `include_prior_dates`, `get_previous_dagrun` or `get_previous_ti`
   */
  readonly earlierXComs?: boolean;
  /**
   * The keys of variables that they may set and delete. Each may have one `*`, which matches any characters.
   * @default - only those that its code names in `Variable.set` and the like
   */
  readonly changeVariables?: readonly string[];
}

export function checkAllowances(allow: Readonly<Record<string, AirflowAllowance>>): Map<string, AirflowAllowance> {
  for (const [dagId, allowance] of Object.entries(allow)) {
    if (typeof allowance !== 'object' || allowance === null)
      throw wrong(`allow.${dagId}`, allowance, 'an object such as { earlierXComs: true }');
    prefixed(`allow.${dagId}: `, () => {
      knownOnly(allowance, ['earlierXComs', 'changeVariables']);
      optional(allowance.earlierXComs, (given) => flag('earlierXComs', given));
      for (const key of listOf('changeVariables', allowance.changeVariables ?? []))
        if (text('an entry of changeVariables', key, 250).split('*').length > 2)
          throw wrong('an entry of changeVariables', key, 'a key with at most one *');
    });
  }
  return new Map(Object.entries(allow));
}

/** Any variable may be read, as by a TypeScript DAG that names it, since templates and providers choose theirs as they run. */
export function grantsOf({ needs }: DescribedDag, allowed: AirflowAllowance | undefined, report: Report): Grants {
  const { earlierXComs = needs.earlierXComs, changeVariables } = allowed ?? {};
  for (const { key, place } of needs.changeVariables) {
    if (key === undefined && !changeVariables)
      report.differ(
        'It changes a variable whose key is known only as it runs. That fails unless `allow` lists the key in changeVariables.',
        { place },
      );
    if (key !== undefined && !isId(key.replace('*', '_')))
      report.differ(`It changes the variable "${key}", which fails. Use a key of ${ID_RULE}.`, { place });
  }
  for (const place of earlierXComs ? [] : needs.xcomsByRunId)
    report.differ('It reads XComs by run_id. For an earlier run, that fails unless `allow` gives earlierXComs.', {
      place,
    });
  const keys = new Set([...needs.changeVariables.flatMap(({ key }) => key ?? []), ...(changeVariables ?? [])]);
  return {
    earlierXComs: earlierXComs || undefined,
    readVariables: true,
    changeVariables: keys.size > 0 ? [...keys].sort() : undefined,
  };
}
