import type { FunctionContext } from 'leeward';

export function handler(_input: unknown, context: FunctionContext): void {
  if (context.tryNumber < 20) context.notReady();
}
