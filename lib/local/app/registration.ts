import type { Runtime } from '../../runtime/runtime-types';
import type { LocalManifest } from '../../spec/deploy/assembly';
import { DefinitionError, Refusal } from '../../spec/errors';
import { bindingsOf } from './target';

/** Does what deploying every stack, and destroying those that have gone, would do. */
export async function registerApp(runtime: Runtime, manifests: readonly LocalManifest[]): Promise<void> {
  checkUnique(manifests);
  const stacks = mergeBySource(manifests);
  for (const source of await runtime.sources()) if (!stacks.has(source)) await runtime.unregister(source);

  const blocked: LocalManifest[] = [];
  for (const stack of stacks.values()) {
    await register(runtime, stack).catch((error) => {
      if (!(error instanceof Refusal && error.code === 'conflict')) throw error;
      blocked.push(stack);
    });
  }
  // A DAG has moved from a stack that still owns it. If two stacks swap DAGs, both must release theirs first.
  if (blocked.length > 1) for (const { source } of blocked) await runtime.unregister(source);
  for (const stack of blocked) await register(runtime, stack);
}

function register(runtime: Runtime, stack: LocalManifest): Promise<void> {
  return runtime.register(stack.source, stack.manifest, bindingsOf(stack));
}

/**
 * Refuses two DAGs with one id. On AWS they could be in different installations, but locally there is only
 * one.
 */
function checkUnique(manifests: readonly LocalManifest[]): void {
  const owners = new Map<string, string>();
  for (const { source, manifest } of manifests) {
    for (const { id } of manifest.dags) {
      const other = owners.get(id);
      if (other !== undefined) {
        const fix = other === source ? 'Give them different ids' : `Choose one, as with --stack ${other}`;
        throw new DefinitionError(
          `DAG "${id}" is in both ${other} and ${source}, and local mode is a single installation. ${fix}.`,
        );
      }
      owners.set(id, source);
    }
  }
}

/** A stack has a manifest for each installation that it gives DAGs to. */
function mergeBySource(manifests: readonly LocalManifest[]): Map<string, LocalManifest> {
  const stacks = new Map<string, LocalManifest>();
  for (const next of manifests) {
    const first = stacks.get(next.source);
    stacks.set(next.source, first ? merge(first, next) : next);
  }
  return stacks;
}

function merge(a: LocalManifest, b: LocalManifest): LocalManifest {
  const dags = [...a.manifest.dags, ...b.manifest.dags];
  const pools = { ...a.manifest.pools, ...b.manifest.pools };
  const folders = { ...a.manifest.folders, ...b.manifest.folders };
  const functions = { ...a.functions, ...b.functions };
  return {
    ...a,
    functions,
    manifest: { ...a.manifest, dags, pools, folders },
    containers: { ...a.containers, ...b.containers },
  };
}
