import type { ContainerRequest, PythonRequest } from '../../lib/engine/launch';
import { rig } from '../local/rig';
import { writeFiles } from '../local/support';

/** Removes the indentation of a template literal. */
export function source(text: string): string {
  const indent = /\n( *)\S/.exec(text)?.[1] ?? '';
  return text.replaceAll(`\n${indent}`, '\n').trimStart();
}

type More = Partial<ContainerRequest> & { readonly call?: Partial<PythonRequest> };

/** The real local runner, on a folder of these files. `TEST_PYTHON` names another interpreter for it. */
export function pythonRig(files: Record<string, string>, ...[container, options]: Parameters<typeof rig>) {
  const made = rig(container, options);
  const write = (more: Record<string, string>) =>
    writeFiles(made.folder, Object.fromEntries(Object.entries(more).map(([path, text]) => [path, source(text)])));
  write(files);
  const localInterpreter = container?.environment?.VIRTUAL_ENV ? undefined : process.env.TEST_PYTHON;

  const begin = (name: string, kwargs: object = {}, { call, ...rest }: More = {}) => {
    const python = { function: name, arguments: { text: JSON.stringify(kwargs) }, localInterpreter, ...call };
    return made.start([], { python, ...rest });
  };

  async function call(...args: Parameters<typeof begin>) {
    const launch = await begin(...args);
    const exit = (await made.ended(launch))?.exit;
    const result = exit?.result;
    return {
      exit,
      value: result && 'returned' in result ? JSON.parse(result.returned) : undefined,
      error: result && 'threw' in result ? `${result.threw}: ${result.message}` : undefined,
      log: await made.printed(launch, 0),
    };
  }
  return { ...made, write, begin, call };
}
