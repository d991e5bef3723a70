import { basename, resolve } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import type { IGrantable, IPrincipal, IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnPermission } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { connectionVariables } from '../../lib/spec/connections/names';
import type { LocalFunction } from '../../lib/spec/deploy/assembly';
import { CONNECTION_VARIABLE, type FunctionContext, type LambdaTarget } from '../../lib/spec/deploy/functions';
import type { JobHandlers } from '../../lib/spec/deploy/jobs';
import type { ContainerBinding } from '../../lib/spec/deploy/manifest';
import { ValueError } from '../../lib/spec/errors';
import { grantSecrets } from '../container/container-secrets';
import type { IOrchestrator } from '../installation/orchestrator';
import { at } from '../synthesis/checks';
import { digest } from '../synthesis/digest';
import { refuseReferences } from '../synthesis/markers';
import { knownVariables } from '../synthesis/placeholders';
import { type Bundle, bundle } from './bundling';
import { checkFunctionProps, type TaskFunctionProps, timeoutOf } from './task-function-props';
import { taskLambdaIn, taskLambdaRole } from './task-lambda';

export type {
  BundledFunctionProps,
  OwnFunctionProps,
  TaskFunctionProps,
} from './task-function-props';

/** Any function of an input and a context. */
export type Handler = (input: never, context: FunctionContext) => unknown;

/** The type of a function's code: its handler, or the whole of a job's file. */
export type FunctionCode = Handler | JobHandlers;

declare const handlerType: unique symbol;

/**
 * One Lambda function and its role, shared by any number of tasks: a file that Leeward bundles, or your own.
 * Give it the type of its handler, as in `new TaskFunction<typeof handler>(...)`, to type its tasks' input and output.
 * For a job, give it the type of the file: `new TaskFunction<typeof import('./export')>(...)`.
 */
export class TaskFunction<H extends FunctionCode = ((input: unknown) => unknown) & JobHandlers<unknown>>
  extends Construct
  implements IGrantable
{
  declare readonly [handlerType]?: H;
  readonly orchestrator: IOrchestrator;
  /** The role that it acts as. A bundled function's starts with its log alone. An imported function's may be unknown. */
  readonly role: IRole | undefined;
  readonly grantPrincipal: IPrincipal;
  /** @internal */
  readonly _timeoutMs: number;
  /** @internal */
  readonly _isBundled: boolean;
  /** The ARN of each connection's value, by its id. */
  private readonly connections = new Map<string, string>();
  private readonly neededExports = new Set<string>();
  private made?: Bundle;
  private permission?: CfnPermission;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: TaskFunctionProps,
  ) {
    super(scope, id);
    refuseReferences(props, this._where);
    at(this._where, () => checkFunctionProps(props));
    this.orchestrator = props.orchestrator;
    this._timeoutMs = at(this._where, () => timeoutOf(props));
    this._isBundled = !('lambda' in props);
    if ('lambda' in props) {
      this.role = props.lambda.role;
      this.grantPrincipal = props.lambda.grantPrincipal;
    } else {
      const role = taskLambdaRole(this, props);
      this.role = role;
      this.grantPrincipal = role;
      const { all, connectionIds } = at(this._where, () => grantSecrets(this, props, role));
      for (const id of connectionIds) this.connections.set(id, all[connectionVariables(id)[0] ?? '']?.arn ?? '');
    }
  }

  /**
   * Notes the exports that a task calls. They are checked when the file is bundled.
   * @internal
   */
  _needs(names: readonly string[]): void {
    for (const name of names) this.neededExports.add(name);
  }

  addToRolePolicy(statement: PolicyStatement): void {
    this.grantPrincipal.addToPrincipalPolicy(statement);
  }

  /**
   * Deploys what a stack's tasks need in order to call it, and gives what the scheduler must know.
   * @internal
   */
  _binding(registration: Construct): ContainerBinding<LambdaTarget> {
    const { props, _timeoutMs: timeoutMs } = this;
    if ('lambda' in props) {
      const { functionArn } = props.lambda;
      this.permission ??= new CfnPermission(this, 'Permission', {
        action: 'lambda:InvokeFunction',
        functionName: functionArn,
        principal: this.orchestrator._sharedValue(this, 'invoker-role-arn'),
      });
      return { image: functionArn, target: { functionArn, kind: 'own', timeoutMs } };
    }
    knownVariables(this, this._where, this.environment);
    // CloudFormation cannot change an export that is in use, so a DAG in another stack gets its own copy, with the same
    // role.
    const owner = Stack.of(registration) === Stack.of(this) ? this : new Construct(registration, this.node.addr);
    const [code, role] = [this.bundled(props.entry).code, this.grantPrincipal as IRole];
    const listed = [...this.connections].map(([id, arn], n) => [CONNECTION_VARIABLE + n, `${id} ${arn}`]);
    const environment = { ...props.environment, ...Object.fromEntries(listed) };
    const { functionArn } = taskLambdaIn(owner, {
      label: this.node.id,
      props: { ...props, environment },
      code,
      role,
      timeoutMs,
    });
    return { image: functionArn, target: { functionArn, kind: 'bundled', timeoutMs } };
  }

  /**
   * What local mode reads in place of a deployment.
   * @internal
   */
  _local(): LocalFunction {
    const { props } = this;
    const entry = 'lambda' in props ? props.local?.entry : props.entry;
    const environment = { ...knownVariables(this, this._where, this.environment), ...props.local?.environment };
    const pythonFile = entry?.endsWith('.py') ? resolve(entry) : undefined;
    const made = entry === undefined || pythonFile ? undefined : this.bundled(entry);
    return {
      name: entry === undefined ? this.node.path : basename(entry),
      pythonFile,
      bundle: made && { code: made.code, inputs: made.inputs, hash: digest(made.code) },
      environment,
      missing: Object.keys(this.environment).filter((name) => !Object.hasOwn(environment, name)),
      ...(this.connections.size > 0 && { connections: [...this.connections.keys()] }),
      ...(!('lambda' in props) && props.local?.needsProfile && { needsProfile: true }),
    };
  }

  private get environment(): Readonly<Record<string, string>> {
    return 'lambda' in this.props ? {} : (this.props.environment ?? {});
  }

  private bundled(entry: string): Bundle {
    return at(this._where, () => {
      this.made ??= bundle(resolve(entry), this.connections.size > 0);
      const { exports } = this.made;
      const missing = [...this.neededExports].find((name) => !exports.includes(name));
      if (missing === undefined) return this.made;
      const first = missing === 'check' || missing === 'cancel' ? 'id' : 'input';
      throw new ValueError(
        `${resolve(entry)} has no export named ${missing}. Add one: export function ${missing}(${first}) { ... }.`,
      );
    });
  }

  /** How errors name it. */
  private get _where(): string {
    return `TaskFunction "${this.node.path}"`;
  }
}
