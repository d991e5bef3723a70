import type { ContainerRequest } from '../../engine/launch';
import type { LocalContainer, LocalImage, LocalManifest } from '../../spec/deploy/assembly';
import type { Bindings, ContainerBinding } from '../../spec/deploy/manifest';
import { functionBindingOf } from './functions';

/** A `Container` as it is stored with a DAG version. Of its secrets it has only the names. */
export interface LocalTarget extends Omit<LocalContainer, 'secrets' | 'secretFiles' | 'overrides'> {
  readonly path: string;
  readonly secretNames: readonly string[];
  /** Its command is the host of a `TaskFunction`. */
  readonly isFunction?: true;
  readonly needsProfile?: boolean;
}

export function bindingsOf({ containers, functions = {} }: LocalManifest): Bindings {
  const entries = Object.entries(containers).map(([path, container]) => [path, bindingOf(path, container)]);
  const bound = Object.entries(functions).map(([path, local]) => [path, functionBindingOf(path, local)]);
  return { values: {}, containers: Object.fromEntries([...entries, ...bound]) };
}

export function bindingOf(path: string, container: LocalContainer): ContainerBinding<LocalTarget> {
  const { secrets, secretFiles: _, overrides, ...rest } = container;
  return {
    image: describeImage(container.image),
    environment: overrides,
    target: { ...rest, path, environment: { ...rest.environment, ...overrides }, secretNames: Object.keys(secrets) },
  };
}

export function targetOf(request: ContainerRequest): LocalTarget {
  return request.target as LocalTarget;
}

/** Why the request cannot run without a deployment, if it cannot. A task's own variable stands in for its container's. */
export function whatIsMissing(request: ContainerRequest): string | undefined {
  const { missing, path } = targetOf(request);
  const fixes = (['environment', 'secrets'] as const).flatMap((kind) => {
    const names = missing[kind].filter((name) => !Object.hasOwn(request.environment, name));
    return names.length > 0 ? [{ names, fix: `${kind}: { ${names.map((name) => `${name}: '...'`).join(', ')} }` }] : [];
  });
  if (fixes.length === 0) return undefined;
  return (
    `Only a deployment knows ${fixes.flatMap(({ names }) => names).join(', ')}. ` +
    `Give Container "${path}" what to use here: local: { ${fixes.map(({ fix }) => fix).join(', ')} }.`
  );
}

function describeImage(image: LocalImage): string {
  if (image.kind === 'asset') return `${image.directory} (${image.hash.slice(0, 12)})`;
  return image.kind === 'registry' ? image.name : image.hint;
}
