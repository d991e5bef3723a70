import type { Duration } from 'aws-cdk-lib';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type * as z from 'zod';
import type { ContainerTaskSpec, JsonSchema, RetryPolicy, SensorSpec } from '../../../lib/spec/dag';
import { AGENT_VARIANT } from '../../../lib/spec/deploy/agent';
import { ValueError } from '../../../lib/spec/errors';
import { NOT_READY_EXIT_CODE, SKIP_EXIT_CODE } from '../../../lib/spec/limits';
import { DAY, MINUTE, SECOND } from '../../../lib/spec/time';
import { type Expression, type FunctionName, literal, partsOf } from '../../../lib/spec/values/expression';
import type { Container } from '../../container/container';
import { checkTaskRole } from '../../container/task-role';
import { Registration } from '../../registration/registration';
import {
  knownOnly,
  listOf,
  milliseconds,
  numberBetween,
  oneOf,
  optional,
  wholeNumber,
  wrong,
} from '../../synthesis/checks';
import { RUN_OPTIONS, type RunOptions } from '../defaults';
import { PythonCommand } from '../python-command';
import { toJsonSchema } from '../schemas/zod-schema';
import { shellScript } from '../shell/script';
import { SHELL_ARGUMENT, ShellCommand } from '../shell/sh';
import { type Argument, checkNotScript } from '../values/arguments';
import { orLocally } from '../values/functions';
import { containerIn, placementOf, routesOf, warmOf } from './placement';
import { type Compiler, type OwnSpec, Task, type TaskOptions, type ValueUse } from './task';

export interface SensorOptions {
  /**
   * Between one check and the next. It holds no container or slot meanwhile.
   * @default Duration.minutes(5)
   */
  readonly interval?: Duration;
  /**
   * From when its first check is due. A check that is still running or waiting to then is stopped.
   * @default Duration.days(7)
   */
  readonly giveUpAfter?: Duration;
  /** @default 'fail' */
  readonly onGiveUp?: 'fail' | 'skip';
}

export interface ContainerSensorOptions extends SensorOptions {
  /**
   * The exit codes that mean "not yet". `[1]` suits `test -f`, but most programs also exit with 1 when they crash.
   * @default [75]
   */
  readonly notReadyExitCodes?: readonly number[];
}

export interface ContainerTaskProps<Output = never> extends TaskOptions {
  /**
   * Arguments, which follow the image's entry point, an `sh` or `bash` script, or a `python` call.
   * `when` and `each` add any number of arguments.
   * @default - the image's own command
   */
  readonly command?: readonly Argument[] | ShellCommand | PythonCommand;
  /**
   * The JSON that it prints after `$LEEWARD_OUTPUT`. Without that line, or with other JSON, it fails.
   * With `python`, it checks what the function returns.
   * @default - it has no output; a Python function's is unchecked
   */
  readonly output?: z.ZodType<Output>;
  /**
   * Makes it a check that is run again for as long as it exits with code 75.
   * @default - it runs once
   */
  readonly sensor?: ContainerSensorOptions;
}

const schemas = new WeakMap<z.ZodType, JsonSchema>();

/** Converts a zod schema to JSON Schema. The result is cached, because many tasks often share one schema. */
export function outputSchema(name: string, schema: z.ZodType): JsonSchema {
  if (typeof schema !== 'object' || schema === null || !('_zod' in schema)) throw wrong(name, schema, 'a zod 4 schema');
  const converted = schemas.get(schema) ?? toJsonSchema(schema);
  schemas.set(schema, converted);
  return converted;
}

/** Runs a command in a container. Extend it to publish a step of your own. */
export class ContainerTask<Output = never> extends Task<Output, ContainerTaskProps<Output>> {
  constructor(scope: Construct, id: string, props: ContainerTaskProps<Output> = {}) {
    super(scope, id, props, ['command', 'output', 'sensor', ...RUN_OPTIONS]);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return this._options.output !== undefined || this._options.command instanceof PythonCommand;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<ContainerTaskSpec> {
    const options = compiler.options();
    const container = containerIn(options);
    const given = this._options.command ?? [];
    const isPython = given instanceof PythonCommand;
    const { command, environment } = commandOf(isPython ? [] : given, options, container, compiler);
    const python = isPython ? given._compile(this, container.orchestrator, compiler) : undefined;
    const shell = given instanceof ShellCommand;
    const values = [...command, ...Object.values(environment)].concat(python?.arguments ?? []);
    const parts = values.flatMap((value) => [...partsOf(value)]);
    const calls = (fn: FunctionName): boolean => parts.some((part) => part.op === 'call' && part.fn === fn);
    const hasAgent = isPython || warmOf(options) !== undefined;
    if (hasAgent && !isPython && command.length === 0 && !container._entryPoint) {
      throw new ValueError(
        "it has no command, and a warm container cannot see the image's own. Give it one, or set warm: false on it.",
      );
    }
    const files = calls('file') || calls('secretFile');
    const variant = hasAgent ? AGENT_VARIANT : { shell, files, hasOutput: this._hasOutput() };
    const needs = hasAgent ? 'agent' : calls('file') ? 'files' : undefined;
    const placement = placementOf(options, variant, compiler);
    return {
      type: 'container',
      ...placement,
      routes: routesOf(options, variant, compiler),
      shell,
      command,
      python,
      environment,
      taskRole: optional(options.taskRole, (role) => roleOf(this, role, container, needs, compiler)),
      output: optional(this._options.output, (schema) => outputSchema('output', schema)) ?? (python && {}),
      retry: retryOf(options, placement.size.memoryMiB),
      timeoutMs: optional(options.timeout, (timeout) => milliseconds('timeout', timeout)),
      sensor: optional(this._options.sensor, containerSensorOf),
    };
  }
}

function commandOf(
  given: readonly Argument[] | ShellCommand,
  options: RunOptions,
  container: Container,
  compiler: Compiler,
): Pick<ContainerTaskSpec, 'command' | 'environment'> {
  const value = (name: string, input: unknown, place: ValueUse = 'command'): Expression => {
    if (input === undefined) throw new ValueError(`${name} is undefined. Give it a value, or leave it out.`);
    return compiler.expression(input, place);
  };
  const variables = Object.entries(options.environment ?? {}).map(([name, input]) => {
    if (!/^[A-Za-z_]\w*$/.test(name))
      throw wrong('a name in environment', name, 'letters, digits and "_", with no digit first');
    if (name.startsWith('LEEWARD_'))
      throw new ValueError(`environment sets ${name}, but names that start with LEEWARD_ are reserved. Rename it.`);
    if (container._hasSecret(name))
      throw new ValueError(`environment sets ${name}, which is also a secret of its container. Rename one.`);
    return [name, value(`environment.${name}`, input)] as const;
  });

  if (given instanceof ShellCommand) {
    const passed = given.values.map(
      (input, at) => [`LEEWARD_VALUE_${at + 1}`, value(`value ${at + 1} of its ${given.shell} script`, input)] as const,
    );
    const script = shellScript(
      given.fragments,
      passed.map(([name]) => name),
      given.shell,
    );
    return {
      command: [SHELL_ARGUMENT[given.shell], script].map(literal),
      environment: Object.fromEntries([...variables, ...passed]),
    };
  }
  if (!Array.isArray(given))
    throw wrong('command', given, "a list of arguments, such as ['echo', 'hello'], or sh`echo hello`");
  const command = Array.from(given, (input, at) => value(`command[${at}]`, input, 'argument'));
  checkNotScript(command, container._entryPoint ?? []);
  return { command, environment: Object.fromEntries(variables) };
}

function exitCodes(name: string, codes: readonly number[]): number[] {
  return listOf(name, codes).map((code) => {
    if (code === SKIP_EXIT_CODE)
      throw new ValueError(`${name} has ${code}, with which a task skips itself. Remove it.`);
    return wholeNumber(`a code in ${name}`, code, 1, 255);
  });
}

export function retryOf(options: RunOptions, memoryMiB: number): RetryPolicy {
  const delayMs = optional(options.retryDelay, (delay) => milliseconds('retryDelay', delay, 0)) ?? 30 * SECOND;
  return {
    retries: wholeNumber('retries', options.retries ?? 0, 0, 1000),
    delayMs,
    backoff: numberBetween('retryBackoff', options.retryBackoff ?? 1, 1, 100),
    maxDelayMs:
      optional(options.maxRetryDelay, (delay) => milliseconds('maxRetryDelay', delay, 0)) ?? Math.max(DAY, delayMs),
    jitter: numberBetween('retryJitter', options.retryJitter ?? 0, 0, 1),
    exceptExitCodes: exitCodes('neverRetryExitCodes', options.neverRetryExitCodes ?? []),
    maxMemoryMiB: optional(options.maxMemoryMiB, (most) => wholeNumber('maxMemoryMiB', most, memoryMiB, 244 * 1024)),
  };
}

function containerSensorOf(sensor: ContainerSensorOptions): ContainerTaskSpec['sensor'] {
  const common = sensorOf(sensor, ['notReadyExitCodes']);
  const notReadyExitCodes = exitCodes('notReadyExitCodes', sensor.notReadyExitCodes ?? [NOT_READY_EXIT_CODE]);
  if (notReadyExitCodes.length === 0)
    throw new ValueError('notReadyExitCodes is empty, so the sensor could never wait. Give a code, or leave it out.');
  return { ...common, notReadyExitCodes };
}

export function sensorOf(sensor: SensorOptions, otherOptions: readonly string[] = []): SensorSpec {
  knownOnly(sensor, ['interval', 'giveUpAfter', 'onGiveUp', ...otherOptions]);
  return {
    intervalMs: optional(sensor.interval, (interval) => milliseconds('interval', interval, SECOND)) ?? 5 * MINUTE,
    giveUpMs: optional(sensor.giveUpAfter, (limit) => milliseconds('giveUpAfter', limit)) ?? 7 * DAY,
    onGiveUp: oneOf('onGiveUp', sensor.onGiveUp ?? 'fail', ['fail', 'skip']),
  };
}

/** A task's own role, as its ARN. It is passed at launch, so it needs no task definition. */
function roleOf(
  task: Construct,
  role: IRole,
  container: Container,
  needs: 'agent' | 'files' | undefined,
  compiler: Compiler,
): Expression {
  checkTaskRole(role, container.orchestrator);
  if (needs === 'files') container._grantFiles(role);
  if (needs === 'agent') container._runAgentAs(role);
  // A DAG may start as soon as it is registered, so the role's grants must exist by then.
  Registration.of(task, container.orchestrator).node.addDependency(role);
  return compiler.expression(orLocally(role.roleArn, ''));
}
