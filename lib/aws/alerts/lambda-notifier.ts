import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import type { Notifier } from '../../runtime/ports';
import type { AlertMessage, Delivery } from '../../spec/deploy/alerts';

/** Each destination has a function of its own, so the scheduler never sees an address. */
export class LambdaNotifier implements Notifier {
  constructor(private readonly client: LambdaClient) {}

  async send(FunctionName: string, message: AlertMessage): Promise<Delivery> {
    const { FunctionError, Payload } = await this.client.send(
      new InvokeCommand({ FunctionName, Payload: JSON.stringify(message) }),
    );
    if (FunctionError || !Payload) return { delivered: false, reason: `${FunctionName} failed. Its log says why.` };
    return JSON.parse(Payload.transformToString());
  }
}
