import { Readable } from 'node:stream';
import type { EcsModel } from './ecs-model';
import type { LogsModel } from './logs-model';
import { ServiceError } from './service-error';

export interface Models {
  readonly ecs: EcsModel;
  readonly logs: LogsModel;
}

export interface Answer {
  readonly statusCode: number;
  readonly headers: Record<string, string>;
  readonly body: string;
}

/** Answers one call in AWS's JSON protocol. `target` is its `X-Amz-Target` header. */
export function answer({ ecs, logs }: Models, target: string, body: string): Answer {
  const headers = { 'content-type': 'application/x-amz-json-1.1' };
  const input = JSON.parse(body);
  const operations: Record<string, () => object> = {
    'AmazonEC2ContainerServiceV20141113.RunTask': () => ecs.runTask(input),
    'AmazonEC2ContainerServiceV20141113.DescribeTasks': () => ecs.describeTasks(input),
    'AmazonEC2ContainerServiceV20141113.ListTasks': () => ecs.listTasks(input),
    'AmazonEC2ContainerServiceV20141113.DescribeClusters': () => ecs.describeClusters(input),
    'AmazonEC2ContainerServiceV20141113.PutClusterCapacityProviders': () => ecs.putClusterCapacityProviders(input),
    'AmazonEC2ContainerServiceV20141113.StopTask': () => ecs.stopTask(input),
    'Logs_20140328.CreateLogStream': () => logs.createLogStream(input),
    'Logs_20140328.PutLogEvents': () => logs.putLogEvents(input),
    'Logs_20140328.DescribeLogStreams': () => logs.describeLogStreams(input),
    'Logs_20140328.GetLogEvents': () => logs.getLogEvents(input),
  };
  try {
    const operation = operations[target];
    if (!operation) throw new ServiceError('UnknownOperationException', `The stand-in has no ${target}.`);
    return { statusCode: 200, headers, body: JSON.stringify(operation()) };
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    const { status, type, message, fields } = error;
    return { statusCode: status, headers, body: JSON.stringify({ __type: type, message, ...fields }) };
  }
}

/** An SDK `requestHandler` that reaches the models with no socket, for tests on a fake clock. */
export function inProcess(models: Models, onCall: (operation: string) => void = () => {}) {
  return {
    async handle(request: { headers: Record<string, string>; body: Uint8Array }) {
      const target = request.headers['x-amz-target'] ?? '';
      onCall(target.split('.').at(-1) ?? '');
      const { body, ...rest } = answer(models, target, new TextDecoder().decode(request.body));
      return { response: { ...rest, body: Readable.from([Buffer.from(body)]) } };
    },
  };
}
