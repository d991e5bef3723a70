import { Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { JobHandlers } from '../../lib/spec/deploy/jobs';
import type { JobScope } from '../dag/tasks/job-task';
import { packageFile } from '../function/bundling';
import { type FunctionCode, TaskFunction } from '../function/task-function';
import { fixed, knownOnly, wrong } from '../synthesis/checks';
import { digest } from '../synthesis/digest';
import { inspectValue } from '../synthesis/placeholders';

/** The file of a job that Leeward ships. Its input is checked by its definition, and not by its type. */
export type Shipped<Output = { id: string }> = JobHandlers<unknown, Output>;

/**
 * The function for one of the files in `lib/jobs`. A stack gets it with the first task that uses it, and later tasks
 * share it and its role, unless they give another `key`.
 */
export function shippedFunction<Code extends FunctionCode>(dag: JobScope, file: string, key = ''): TaskFunction<Code> {
  const { orchestrator } = dag;
  const stack = Stack.of(dag);
  const unique = digest(JSON.stringify(inspectValue(dag, [orchestrator.installationName, key]).resolved));
  const id = `leeward-${file}-${unique.slice(0, 8)}`;
  const made = stack.node.tryFindChild(id);
  if (made instanceof TaskFunction) return made;
  const entry = packageFile(`jobs/${file}.mjs`, `jobs/${file}.ts`);
  return new TaskFunction(stack, id, { orchestrator, entry, local: { needsProfile: true } });
}

/** Refuses unknown options, and references in any but those of `values`. Gives the options that have been set. */
export function checked<T extends object>(options: T, fixedNames: readonly string[], values: readonly string[]): T {
  if (typeof options !== 'object' || options === null) throw wrong('its options', options, 'an object');
  const entries = Object.entries(options);
  const shown = entries.map(([name, value]) => [name, values.includes(name) ? undefined : value]);
  knownOnly(Object.fromEntries(shown), [...values, ...fixedNames]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as T;
}

/** The name of a resource, given as that or as its construct. It is granted at synthesis, so it is no reference. */
export function nameOf<T>(what: string, given: string | T, read: (construct: T) => string | undefined): string {
  const name = typeof fixed(what, given) === 'string' ? given : given && read(given as T);
  if (typeof name === 'string' && name !== '' && !/[*?]/.test(name)) return name;
  throw wrong(what, given, 'its construct or its name');
}

/** The ARN of a resource in the stack's account and Region. Text that is an ARN already stays as it is. */
export function resourceArn(scope: Construct, service: string, resource: string, name: string): string {
  const { partition, region, account } = Stack.of(scope);
  return name.startsWith('arn:') ? name : `arn:${partition}:${service}:${region}:${account}:${resource}${name}`;
}

/** As `nameOf`, where the service's calls and grants need an ARN. A deploy-time value could be either, so is refused. */
export function arnOf<T>(
  what: string,
  given: string | T,
  read: (construct: T) => string | undefined,
  fromName: (name: string) => string,
): string {
  const name = nameOf(what, given, read);
  if (typeof given !== 'string' || name.startsWith('arn:')) return name;
  if (Token.isUnresolved(name) && name.startsWith('${'))
    throw wrong(what, given, 'its construct, which may be an imported one');
  return fromName(name);
}

/** Checks the shape of a value that may also be a reference to one. */
export function shaped(name: string, value: unknown, shape: 'a list' | 'an object'): void {
  if (value === undefined || typeof value === 'function') return;
  if (typeof value !== 'object' || value === null || Array.isArray(value) !== (shape === 'a list'))
    throw wrong(name, value, shape);
}
