import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Aspects, CfnResource, FileAssetPackaging, Lazy, Stack, Stage, Token } from 'aws-cdk-lib';
import { Construct, type IConstruct, type Node } from 'constructs';
import { type DagSpec, SPEC_FORMAT } from '../../lib/spec/dag';
import { LOCAL_MANIFEST_SUFFIX, type LocalManifest } from '../../lib/spec/deploy/assembly';
import type { RegistrationProperties } from '../../lib/spec/deploy/deployment';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import type { Expression } from '../../lib/spec/values/expression';
import { bindingKey } from '../container/compute-profile';
import type { Container } from '../container/container';
import type { Use, Uses } from '../dag/tasks/task';
import { registrarService } from '../installation/functions/registrar';
import type { IOrchestrator } from '../installation/orchestrator';
import { deployedStackOf } from '../installation/shared-values';
import { at } from '../synthesis/checks';
import { digest } from '../synthesis/digest';
import { forDisk, isLocalSynthesis } from '../synthesis/local-synthesis';
import { findToken, Placeholders } from '../synthesis/placeholders';
import { Links } from './links';
import type { PackedFolder } from './packed-folder';
import { inParts } from './registration-parts';

/** What a registration needs of a `Dag`. */
export interface RegisteredDag {
  readonly id: string;
  readonly node: Node;
  compile(bind: (expression: Expression) => Expression): { spec: DagSpec } & Uses;
}

const PROPERTIES = ['Source', 'Manifest', 'Texts', 'Numbers', 'Lists', 'Containers', 'Secrets', 'Parts'] as const;

/** What the stacks of one stage and environment give one installation. */
interface Shared {
  /** The construct path that took each DAG id or pool name. */
  readonly claims: Map<string, string>;
  readonly links: Links;
}

const stages = new WeakMap<IConstruct, Map<string, Shared>>();

/** Everything that one stack gives one installation: a manifest, and one custom resource however many DAGs it has. */
export class Registration extends Construct {
  static of(scope: Construct, orchestrator: IOrchestrator): Registration {
    const stack = Stack.of(scope);
    // The id is fixed, so that moving DAGs about within a stack replaces nothing.
    const id = `LeewardDags-${orchestrator.installationName}`;
    const existing = stack.node.tryFindChild(id);
    return existing instanceof Registration ? existing : new Registration(stack, id, orchestrator);
  }

  private readonly dags: RegisteredDag[] = [];
  private readonly pools = new Map<string, number>();
  private folders?: Record<string, string>;
  private readonly resource?: CfnResource;
  private properties?: Partial<RegistrationProperties>;

  private constructor(
    private readonly stack: Stack,
    id: string,
    private readonly orchestrator: IOrchestrator,
  ) {
    super(stack, id);
    if (!isLocalSynthesis()) this.resource = this.customResource();
    // Aspects run once every task is defined, and before the CDK works out references between stacks.
    Aspects.of(this).add({ visit: (node) => node === this && this.compile() });
  }

  addDag(dag: RegisteredDag): void {
    const other = this.claim(`DAG ${dag.id}`, dag.node.path);
    if (other !== undefined) {
      throw new DefinitionError(
        `DAG "${dag.id}" is defined twice, at ${other} and at ${dag.node.path}. Give one of them another id.`,
      );
    }
    this.dags.push(dag);
  }

  addPool(name: string, slots: number): void {
    const declared = this.pools.get(name) ?? slots;
    if (declared !== slots) {
      throw new DefinitionError(
        `Pool "${name}" is declared with ${declared} slots and with ${slots}. Declare it once.`,
      );
    }
    const other = this.pools.has(name) ? undefined : this.claim(`pool ${name}`, this.stack.node.path);
    if (other !== undefined) {
      throw new DefinitionError(
        `Pool "${name}" is declared in ${other} and in ${this.stack.node.path}. Declare it once, and use pool: '${name}' elsewhere.`,
      );
    }
    this.pools.set(name, slots);
  }

  addFolder({ hash, text }: PackedFolder): void {
    this.folders ??= {};
    this.folders[hash] = text;
  }

  /** Takes a name in this installation for a construct, or gives the path of the one that has it. */
  private claim(name: string, path: string): string | undefined {
    const { claims } = this.shared();
    if (claims.has(name)) return claims.get(name);
    claims.set(name, path);
    return undefined;
  }

  private shared(): Shared {
    const stage = Stage.of(this) ?? this.node.root;
    const installations = stages.get(stage) ?? new Map<string, Shared>();
    const key = `${this.stack.environment} ${this.orchestrator.installationName}`;
    const shared = installations.get(key) ?? { claims: new Map(), links: new Links() };
    stages.set(stage, installations.set(key, shared));
    return shared;
  }

  /** The stacks that `claim` has checked this one against. A nested stack's name is not known yet. */
  private peers(): string[] {
    const stage = Stage.of(this);
    const stacksIn = (scope: IConstruct): Stack[] =>
      scope.node.children.flatMap((child) => {
        if (Stage.isStage(child)) return [];
        return Stack.isStack(child) ? [child] : stacksIn(child);
      });
    return (stage ? stacksIn(stage) : [])
      .filter((other) => other !== this.stack && other.environment === this.stack.environment)
      .map(({ stackName }) => stackName)
      .filter((name) => !Token.isUnresolved(name))
      .sort();
  }

  private service(): object {
    return registrarService(this, this.orchestrator.installationName);
  }

  private customResource(): CfnResource {
    const late = PROPERTIES.map((name) => [name, Lazy.uncachedAny({ produce: () => this.properties?.[name] })]);
    // On the whole construct, so that the resources which carry values wait for the registrar too.
    this.node.addDependency(this.orchestrator);
    return new CfnResource(this, 'Resource', {
      type: 'Custom::LeewardDags',
      properties: {
        ...this.service(),
        Table: this.orchestrator._sharedValue(this, 'table'),
        ...Object.fromEntries(late),
      },
    });
  }

  private compile(): void {
    const placeholders = new Placeholders(this, !this.resource);
    const compiled = this.dags.map((dag) => this.compileDag(dag, placeholders));
    this.shared().links.add(compiled.map(({ spec }) => spec));
    const uses = new Map(
      compiled.flatMap((dag) => dag.uses).map((use) => [bindingKey(use.container, use.profile), use]),
    );
    const containers = [...new Set([...uses.values()].map(({ container }) => container))];
    const functions = [...new Set(compiled.flatMap((dag) => [...dag.functions]))];
    const manifest: Manifest = {
      format: SPEC_FORMAT,
      dags: compiled.map(({ spec }) => spec).sort((a, b) => (a.id < b.id ? -1 : 1)),
      pools: Object.fromEntries(this.pools),
      peers: this.resource && this.peers(),
      folders: this.folders,
    };
    const byKey = <T>(describe: (use: Use) => T) =>
      Object.fromEntries([...uses].map(([key, use]) => [key, describe(use)]));

    if (!this.resource) {
      const { stackName, node } = this.stack;
      const local: LocalManifest = {
        source: Token.isUnresolved(stackName) ? node.path : stackName,
        path: deployedStackOf(this).node.path,
        stage: Stage.of(this)?.node.path,
        installation: this.orchestrator.installationName,
        manifest,
        containers: byKey(({ container }) => container._local()),
        functions: Object.fromEntries(functions.map((called) => [called.node.path, called._local()])),
      };
      this.write(this.node.addr + LOCAL_MANIFEST_SUFFIX, JSON.stringify(forDisk(local)));
      return;
    }

    const bindings = new Map(containers.map((container) => [container, container._binding(this)]));
    const values = inParts(this, this.service(), {
      Texts: placeholders.texts,
      Numbers: placeholders.numbers,
      Lists: placeholders.lists,
      Containers: {
        ...byKey(({ container, profile }) => {
          const { target, ...images } = bindings.get(container) as ReturnType<Container['_binding']>;
          return { ...images, target: { ...target, ...profile?._network } };
        }),
        ...Object.fromEntries(functions.map((called) => [called.node.path, called._binding(this)])),
      },
      Secrets: byKey(({ container: { _secrets } }) =>
        Object.fromEntries(Object.entries(_secrets).map(([name, { arn }]) => [name, arn])),
      ),
    });
    this.properties = { Source: this.stack.stackName, Manifest: this.publish(manifest), ...values };
    // A DAG may start as soon as it is registered, so its containers' grants must exist by then.
    this.resource.node.addDependency(...containers, ...functions);
  }

  private compileDag(dag: RegisteredDag, placeholders: Placeholders): ReturnType<RegisteredDag['compile']> {
    const compiled = dag.compile(placeholders.bind);
    at(`DAG "${dag.id}"`, () => checkNoTokens(compiled.spec));
    return compiled;
  }

  private publish(manifest: Manifest): RegistrationProperties['Manifest'] {
    const text = JSON.stringify(manifest);
    const sourceHash = digest(text);
    const fileName = `asset.${sourceHash}.json`;
    this.write(fileName, text);
    const { bucketName, objectKey } = this.stack.synthesizer.addFileAsset({
      fileName,
      sourceHash,
      packaging: FileAssetPackaging.FILE,
      displayName: `${this.node.id} manifest`,
    });
    return { Bucket: bucketName, Key: objectKey };
  }

  private write(fileName: string, text: string): void {
    const stage = Stage.of(this);
    if (!stage) throw new DefinitionError(`Stack "${this.stack.node.path}" has DAGs, so it must be inside an App.`);
    writeFileSync(join(stage.outdir, fileName), text);
  }
}

function checkNoTokens({ tasks, ...dag }: DagSpec): void {
  for (const part of [dag, ...tasks]) {
    const path = findToken(part);
    if (!path) continue;
    throw new ValueError(
      `${part === dag ? '' : `task "${part.id}": `}${path[0]} holds a deploy-time value that Leeward cannot fill in. ` +
        'Such values work in commands, variables and conditions. Pass them unchanged, and put a list in text with Fn.join.',
    );
  }
}
