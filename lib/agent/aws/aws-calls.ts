import { AwsV4Signer } from 'aws4fetch';

export type Variables = Readonly<Record<string, string | undefined>>;

/** Where ECS serves a task's credentials. */
const CREDENTIALS_HOST = 'http://169.254.170.2';
/** Replaces every service's address, for tests. AWS_ENDPOINT_URL would be meant for the steps. */
export const ENDPOINT_VARIABLE = 'LEEWARD_AGENT_ENDPOINT';
const RENEW_EARLY_MS = 5 * 60_000;
const TIMEOUT_MS = 10_000;

interface Credentials {
  readonly AccessKeyId: string;
  readonly SecretAccessKey: string;
  readonly Token: string;
  readonly Expiration: string;
}

export interface AwsRequest {
  readonly method?: 'GET' | 'POST';
  /** On the service's regional endpoint. */
  readonly path?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly timeoutMs?: number;
}

/** A service's answer that was not a success. */
export class AwsError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(`${code || `HTTP ${status}`}: ${message}`);
  }

  /** Asking again will not help. */
  get isFinal(): boolean {
    return this.status < 500 && ![408, 429].includes(this.status) && !/Throttl|Expired|RequestTime/.test(this.code);
  }
}

/**
 * Calls AWS as the task's role, each call once. An SDK would be many times the agent's size, and would obey the keys,
 * profile and Region that an image sets for its own programs.
 */
export class AwsCalls {
  private credentials: Credentials | undefined;
  private readonly signingKeys = new Map<string, ArrayBuffer>();

  constructor(
    private readonly place: { readonly region: string; readonly urlSuffix: string },
    private readonly variables: Variables,
  ) {}

  async sign(service: string, { method = 'POST', path = '/', headers, body }: AwsRequest) {
    const { region, urlSuffix } = this.place;
    const url = new URL(path, this.variables[ENDPOINT_VARIABLE] ?? `https://${service}.${region}.${urlSuffix}`).href;
    const { AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey, Token: sessionToken } = await this.current();
    const keys = { accessKeyId, secretAccessKey, sessionToken, cache: this.signingKeys };
    const signed = await new AwsV4Signer({ method, url, headers, body, service, region, ...keys }).sign();
    return { url, method, headers: signed.headers, body };
  }

  /** Gives the reply's body. */
  async send(service: string, request: AwsRequest): Promise<string> {
    const { url, ...signed } = await this.sign(service, request);
    return textAt(url, request.timeoutMs ?? TIMEOUT_MS, signed);
  }

  /** One operation of a service that speaks AWS's JSON protocol. */
  async json<Reply>(service: string, target: string, input: object, timeoutMs?: number): Promise<Reply> {
    const version = service === 'dynamodb' ? '1.0' : '1.1';
    const headers = { 'content-type': `application/x-amz-json-${version}`, 'x-amz-target': target };
    return JSON.parse((await this.send(service, { headers, body: JSON.stringify(input), timeoutMs })) || '{}');
  }

  getObject(bucket: string, key: string, timeoutMs = 60_000): Promise<string> {
    return this.send('s3', { method: 'GET', path: `/${bucket}/${key}`, timeoutMs });
  }

  private async current(): Promise<Credentials> {
    if (this.credentials && Date.parse(this.credentials.Expiration) - Date.now() > RENEW_EARLY_MS)
      return this.credentials;
    const { AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: path, AWS_CONTAINER_CREDENTIALS_FULL_URI: full } = this.variables;
    const url = path ? CREDENTIALS_HOST + path : full;
    if (!url) throw new Error('ECS gave this container no credentials.');
    const credentials: Credentials = JSON.parse(await textAt(url, TIMEOUT_MS));
    this.credentials = credentials;
    return credentials;
  }
}

async function textAt(url: string, timeoutMs: number, init: RequestInit = {}): Promise<string> {
  let response: Response;
  let text: string;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) });
    // `response.text()` would drop a byte order mark, which a file must keep.
    text = Buffer.from(await response.arrayBuffer()).toString();
  } catch (error) {
    const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
    throw new Error(`${new URL(url).host} could not be reached (${cause?.code ?? cause?.message ?? message}).`);
  }
  if (response.ok) return text;
  const code = response.headers.get('x-amzn-errortype') ?? /(?:"__type":\s*"|<Code>)([^"<]+)/.exec(text)?.[1] ?? '';
  const message = /(?:"[mM]essage":\s*"|<Message>)((?:[^"<\\]|\\.)+)/.exec(text)?.[1] ?? text.slice(0, 200);
  throw new AwsError(response.status, code.replace(/^.*#|:.*$/g, ''), message);
}

/** Repeats a call that is safe to repeat, until it is refused for good or the time is up. */
export async function persistently<T>(forMs: number, call: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + forMs;
  for (let delayMs = 100; ; delayMs = Math.min(2 * delayMs, 5_000)) {
    try {
      return await call();
    } catch (error) {
      if ((error instanceof AwsError && error.isFinal) || Date.now() >= deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, delayMs * (0.5 + Math.random())));
    }
  }
}
