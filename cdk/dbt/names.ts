import { posix } from 'node:path';
import { LIMITS } from '../../lib/spec/limits';
import { isId } from '../../lib/spec/names';
import { digest } from '../synthesis/digest';
import type { DbtNode, Description } from './description';
import type { Step } from './graph';

/** A name that is no valid id keeps what it can, and a digest keeps it apart from others. */
function asId(name: string): string {
  const kept = name.replace(/[^\w.-]/g, '_').slice(0, LIMITS.idLength - 9);
  return isId(name) ? name : `${kept}-${digest(name).slice(0, 8)}`;
}

/** What a project's nodes are called in Leeward. No task's id depends on a folder, so moving a file keeps its history. */
export class Names {
  private readonly byId: ReadonlyMap<string, DbtNode>;
  private readonly testsNamed = new Map<string, number>();

  constructor(private readonly project: Description) {
    this.byId = new Map(project.nodes.map((node) => [node.id, node]));
    for (const { type, name } of project.nodes)
      if (type === 'test') this.testsNamed.set(name, (this.testsNamed.get(name) ?? 0) + 1);
  }

  /** As `ref` would take it, with the package first for another package's node. */
  of({ package: owner, name }: DbtNode): string {
    return owner === this.project.name ? name : `${owner}.${name}`;
  }

  task({ kind, subject }: Step): string {
    const { type, name, id } = subject;
    if (type === 'test') return asId(this.testsNamed.get(name) === 1 ? `test.${name}` : id);
    const prefix = type === 'source' || type === 'function' ? `${type}.` : '';
    return asId(`${prefix}${this.of(subject)}${kind === 'build' ? '' : `.${kind}`}`);
  }

  /** The ids of the sections around a step, outermost first. */
  sections({ subject }: Step, most: number): string[] {
    const folders = posix.dirname(subject.file).split('/');
    const path = [...(subject.package === this.project.name ? [] : [subject.package]), ...folders];
    const named = path.filter((folder) => folder !== '.').slice(0, most);
    return named.map((_, at) => asId(named.slice(0, at + 1).join('.')));
  }

  asset({ asset, type, package: owner, name }: DbtNode): string {
    return asset ?? (type === 'source' ? name : `${owner}.${name}`).replace(/[^\x21-\x7e]/gu, encodeURIComponent);
  }

  /** The assets of a node's parents. An ephemeral model is part of the query, so its own parents count. */
  reads(node: DbtNode): string[] {
    const ids = new Set(node.parents);
    const assets: string[] = [];
    for (const id of ids) {
      const parent = this.byId.get(id);
      if (parent?.isEphemeral) for (const next of parent.parents) ids.add(next);
      else if (parent) assets.push(this.asset(parent));
    }
    // They only draw the lineage, so a union of more tables than a task may name is no reason to refuse it.
    return assets.slice(0, LIMITS.assetsOfDag);
  }
}
