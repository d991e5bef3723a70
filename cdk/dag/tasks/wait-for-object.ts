import { Stack } from 'aws-cdk-lib';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { ValueError } from '../../../lib/spec/errors';
import { allow } from '../../installation/grants';
import { nameOf, shippedFunction } from '../../jobs/shipped';
import { at, wrong } from '../../synthesis/checks';
import type { Input } from '../values/references';
import type { SensorOptions } from './container-task';
import { FunctionTask } from './function-task';
import type { JobOptions, JobScope } from './job-task';
import { parentOf, pathIn } from './task';

export interface WaitForObjectProps extends JobOptions, SensorOptions {
  /** Its construct or its name. */
  readonly bucket: string | IBucket;
  /** The one object to wait for. */
  readonly key?: Input<string>;
  /** Waits for any object whose key begins with this. An empty object that marks a folder does not count. */
  readonly prefix?: Input<string>;
}

type Check = (input: unknown) => void;

function sensorProps(scope: Construct, id: string, props: WaitForObjectProps) {
  const parent = parentOf(scope, id);
  return at(`DAG "${parent.dag.id}", task "${pathIn(parent, id)}"`, () => {
    if (typeof props !== 'object' || props === null) throw wrong('its options', props, '{ bucket, key }');
    const { bucket, key, prefix, interval, giveUpAfter, onGiveUp, ...options } = props;
    const stray = ['function', 'input', 'output', 'sensor'].find((name) => name in options);
    if (stray)
      throw new ValueError(`"${stray}" is not an option here. Give interval, giveUpAfter and onGiveUp directly.`);
    if ((key === undefined) === (prefix === undefined)) throw new ValueError('give either key or prefix.');
    if (typeof (key ?? prefix) === 'string' && String(key ?? prefix).startsWith('s3://'))
      throw new ValueError(`${key ? 'key' : 'prefix'} is an s3:// address. Give only what follows the bucket's name.`);
    const name = nameOf('bucket', bucket, (made) => made.bucketName);
    const called = shippedFunction<Check>(parent.dag as unknown as JobScope, 's3-object');
    allow(called, ['s3:ListBucket'], `arn:${Stack.of(scope).partition}:s3:::${name}`);
    const input = { bucket: name, ...(key === undefined ? { prefix } : { key }) };
    return { ...options, function: called, input, sensor: { interval, giveUpAfter, onGiveUp } };
  });
}

/** A sensor whose check is a function that Leeward ships. */
export class WaitForObject extends FunctionTask<Check, never> {
  constructor(scope: Construct, id: string, props: WaitForObjectProps) {
    super(scope, id, sensorProps(scope, id, props));
  }

  /** @internal */
  override _hasOutput(): boolean {
    return false;
  }
}
