// What the jobs that Leeward ships have in common. Each is a file that a user could have written.

import type { JobContext, JobStatus } from '../spec/deploy/jobs';
import { MINUTE, SECOND } from '../spec/time';
import { asText, type Json } from '../spec/values/json';

/**
 * Each call makes a client of its own, since a socket that went stale while Lambda was frozen would fail like a lost
 * reply. It never retries, since a start that got no answer may have worked.
 */
export const CLIENT = {
  maxAttempts: 1,
  requestHandler: { connectionTimeout: 3 * SECOND, requestTimeout: 20 * SECOND, throwOnRequestTimeout: true },
};

const THROTTLED = /^(Throttling|ThrottlingException|TooManyRequestsException|RequestLimitExceeded)\b/;
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];
/** Some services give these with a status of 400, although the request may have been carried out. */
const UNDECIDED = /Internal|Timeout|Unavailable|ServerException/;

interface ServiceError extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

/**
 * For a request's `catch`. It tells the errors which prove that nothing was done from those which prove nothing.
 * `full` matches the name and message of an error that says that a quota is full.
 */
export const refusal =
  (context: JobContext, full?: RegExp) =>
  (error: ServiceError): never => {
    const said = `${error.name}: ${error.message}`;
    const status = error.$metadata?.httpStatusCode ?? 0;
    if (status === 429 || THROTTLED.test(said) || full?.test(said) || NEVER_CONNECTED.includes(error.code ?? ''))
      return context.notReady(said);
    const isRefused = status >= 400 && status < 500 && status !== 408 && !UNDECIDED.test(error.name);
    if (isRefused || error.name === 'CredentialsProviderError') return context.fail(said);
    throw error;
  };

/** A name that tells a person which task it is, and that only this job has. */
export function nameOf({ dagId, taskId, token }: JobContext): string {
  const label = `${dagId}-${taskId}`.replace(/[^\w-]/g, '-').replace(/^[_-]+/, '');
  // Step Functions takes 80 characters, and Batch wants a letter or a digit first.
  return label ? `${label.slice(0, 47)}-${token}` : token;
}

/** No job of this attempt is older. It allows for clocks that differ. */
export const earliest = ({ since }: JobContext): Date => new Date(since.getTime() - 5 * MINUTE);

/** A service's state as a job's. One that is not listed, such as a state added since, counts as running. */
export function statusOf<Output = null>(
  state: string | undefined,
  ends: { readonly succeeded: string; readonly failed: readonly string[] },
  detail: string | undefined,
  output?: Output,
): JobStatus<Output> {
  if (state === ends.succeeded) return { state: 'succeeded', output };
  const reason = [state, detail].filter(Boolean).join(': ');
  return { state: ends.failed.includes(state ?? '') ? 'failed' : 'running', reason };
}

/** The address of a page of the AWS console. */
export async function consoleLink(
  client: { config: { region(): Promise<string> } },
  service: string,
  page: string,
): Promise<string> {
  const region = await client.config.region();
  const host = region.startsWith('cn-')
    ? 'amazonaws.cn'
    : region.startsWith('us-gov-')
      ? 'amazonaws-us-gov.com'
      : 'aws.amazon.com';
  return `https://console.${host}/${service}/home?region=${region}#${page}`;
}

/** Values reach a job as they reach a container: text as it is, and anything else as JSON. */
export function textsOf(values: Readonly<Record<string, Json>> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, asText(value)]));
}
