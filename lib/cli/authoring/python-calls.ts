import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { findPython, launcherIn } from '../../agent/python/call';
import { pythonLibrary } from '../../local/package-files';
import type { LocalContainer, LocalManifest } from '../../spec/deploy/assembly';
import type { Expression } from '../../spec/values/expression';
import { asText, isObject } from '../../spec/values/json';

interface Call {
  readonly where: string;
  readonly function: string;
  readonly names: readonly string[];
}

/** As `check.py` prints it. */
type Finding = { readonly kind: 'fault' | 'absent' | 'unreadable'; readonly message: string } | null;

/** Compares each `python()` task with its function's source. A warning is for what may be true of this machine alone. */
export function checkPythonCalls(stacks: readonly LocalManifest[]): { faults: string[]; warnings: string[] } {
  const [faults, warnings]: [string[], string[]] = [[], []];
  for (const [container, calls] of callsIn(stacks)) {
    const findings = examine(container, calls);
    if (typeof findings === 'string') {
      warnings.push(`${calls[0]?.where}: the Python functions of its container were not checked, since ${findings}`);
      continue;
    }
    const isHere = container.runner === 'process';
    const isOwnFolder = container.image.kind === 'asset' && container.image.generated !== undefined;
    for (const [at, finding] of findings.entries()) {
      if (!finding) continue;
      const isCertain = finding.kind === 'fault' || isHere || (finding.kind === 'absent' && isOwnFolder);
      if (isCertain) faults.push(`${calls[at]?.where}: ${finding.message}`);
      else warnings.push(`${calls[at]?.where} was not checked: ${finding.message}`);
    }
  }
  return { faults, warnings };
}

/** Leaves out the calls that Leeward makes for itself, which bring a folder of their own. */
function callsIn(stacks: readonly LocalManifest[]): Map<LocalContainer, Call[]> {
  const calls = new Map<LocalContainer, Call[]>();
  for (const { manifest, containers } of stacks) {
    for (const dag of manifest.dags) {
      for (const task of dag.tasks) {
        if (task.type !== 'container' || !task.python || task.python.folder) continue;
        const container = containers[task.container] as LocalContainer;
        const known = calls.get(container) ?? [];
        const where = `DAG "${dag.id}", task "${task.id}"`;
        known.push({ where, function: task.python.function, names: keysOf(task.python.arguments) });
        calls.set(container, known);
      }
    }
  }
  return calls;
}

function keysOf(object: Expression): string[] {
  if (object.op === 'value' && isObject(object.value)) return Object.keys(object.value);
  // Its arguments are each key, and then that key's value.
  const parts = object.op === 'call' ? object.args : [];
  return parts.flatMap((part, at) => (at % 2 === 0 && part.op === 'value' ? [asText(part.value)] : []));
}

/** Gives the reason instead, if it cannot. */
function examine(container: LocalContainer, calls: readonly Call[]): Finding[] | string {
  const { workingDirectory: cwd, environment, overrides } = container;
  const python = findPython(process.env);
  if (!python) return 'this machine has no python3.';
  if (cwd !== undefined && !existsSync(cwd)) return `${cwd} does not exist.`;
  const { status, stdout, stderr, error } = spawnSync(python, [launcherIn(pythonLibrary()), 'check'], {
    cwd,
    env: { ...process.env, PYTHONPATH: overrides.PYTHONPATH ?? environment.PYTHONPATH },
    input: JSON.stringify(calls),
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return status === 0 ? JSON.parse(stdout) : `${python} failed: ${stderr?.trim().split('\n').at(-1) || error?.message}`;
}
