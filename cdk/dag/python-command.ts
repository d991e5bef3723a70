import type { Construct } from 'constructs';
import type { ContainerTaskSpec } from '../../lib/spec/dag';
import { ValueError } from '../../lib/spec/errors';
import type { PythonCall } from '../../lib/spec/python';
import type { IOrchestrator } from '../installation/orchestrator';
import type { PackedFolder } from '../registration/packed-folder';
import { Registration } from '../registration/registration';
import { at, wrong } from '../synthesis/checks';
import { isLocalSynthesis } from '../synthesis/local-synthesis';
import type { Compiler } from './tasks/task';
import type { AnyInput } from './values/references';

/** A function's keyword arguments, with references anywhere in them. */
export type PythonArguments = Readonly<Record<string, AnyInput>>;

/** What Leeward's own Python steps may ask for besides. */
export interface LaunchOptions extends Omit<PythonCall, 'function' | 'folder'> {
  readonly folder?: PackedFolder;
}

const NAME = String.raw`[\p{XID_Start}_]\p{XID_Continue}*`;
const FUNCTION = new RegExp(String.raw`^${NAME}(\.${NAME})*:${NAME}(\.${NAME})*$`, 'u');

export function checkPythonFunction(option: string, name: unknown): string {
  if (typeof name === 'string' && FUNCTION.test(name)) return name;
  throw wrong(option, name, "a module, a colon and a function, such as 'sales:score' for score() in sales.py");
}

/** A call of a Python function, as `python()` makes it. */
export class PythonCommand {
  constructor(
    private readonly name: string,
    private readonly kwargs: PythonArguments,
    private readonly options: LaunchOptions = {},
  ) {}

  /** @internal */
  _compile(task: Construct, orchestrator: IOrchestrator, compiler: Compiler): ContainerTaskSpec['python'] {
    const { folder, localInterpreter, ...rest } = this.options;
    if (folder) Registration.of(task, orchestrator).addFolder(folder);
    return {
      function: this.name,
      arguments: compiler.expression(this.kwargs, 'command'),
      ...rest,
      folder: folder?.hash,
      localInterpreter: isLocalSynthesis() ? localInterpreter : undefined,
    };
  }
}

/**
 * Calls a Python function in the task's container, with these keyword arguments. What it returns is the task's output.
 * `python('sales:score', { shop: 'north' })` calls `score(shop='north')` in `sales.py`.
 */
export function python(name: string, kwargs: PythonArguments = {}): PythonCommand {
  return at('python()', () => {
    checkPythonFunction('its function', name);
    if (typeof kwargs === 'function')
      throw new ValueError('its arguments are one reference. Name each of them, as in { shop: dag.params.shop }.');
    if (typeof kwargs !== 'object' || kwargs === null || Array.isArray(kwargs))
      throw wrong('its arguments', kwargs, "an object of keyword arguments, such as { shop: 'north' }");
    return new PythonCommand(name, kwargs);
  });
}
