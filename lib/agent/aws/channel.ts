import type { AgentEvent, AgentResult, Bell, Notes, QuestionCall, WorkCall } from '../../engine/fleet/protocol';
import { BELL, IDENTITY_CALL } from '../../spec/deploy/agent';
import { TABLE_KEYS } from '../../spec/deploy/deployment';
import { MINUTE, SECOND } from '../../spec/time';
import { pack, unpack } from '../packing';
import type { AwsCalls } from './aws-calls';
import { notesWrite } from './notes';

/** Leeward remembers whom a proof names, so a new one costs it a call to STS. */
const IDENTITY_MS = 5 * MINUTE;
const CALL_MS = 30 * SECOND;

/** The agent's way to Leeward: a function to call, a bell to read while it waits, and its notes. */
export class Channel {
  private identity: { readonly headers: AgentEvent['identity']; readonly until: number } | undefined;
  private table = '';
  private revision = 0;

  constructor(
    private readonly aws: AwsCalls,
    private readonly functionName: string,
    private readonly container: string,
  ) {}

  /** One try. */
  async call(call: WorkCall | QuestionCall): Promise<unknown> {
    const event: AgentEvent = { container: this.container, identity: await this.proof(), call: pack(call) };
    const path = `/2015-03-31/functions/${this.functionName}/invocations`;
    const headers = { 'content-type': 'application/json' };
    const text = await this.aws.send('lambda', { path, headers, body: JSON.stringify(event), timeoutMs: CALL_MS });
    const result: AgentResult | { readonly errorMessage?: string } = JSON.parse(text);
    if (!('reply' in result)) {
      // The credentials that signed the proof may have expired.
      this.identity = undefined;
      throw new Error(`${this.functionName} failed: ${result.errorMessage ?? text}`);
    }
    this.table = result.table;
    return unpack(result.reply);
  }

  async isRinging({ partition, sort, name }: Bell): Promise<boolean> {
    const keys = TABLE_KEYS.table;
    const { Item } = await this.aws.json<{ Item?: Record<string, { S?: string }> }>(
      'dynamodb',
      'DynamoDB_20120810.GetItem',
      {
        TableName: this.table,
        Key: { [keys.partition]: { S: partition }, [keys.sort]: { S: sort } },
        ProjectionExpression: '#bell',
        ExpressionAttributeNames: { '#bell': BELL.attribute },
        ConsistentRead: true,
      },
      2 * SECOND,
    );
    return Item?.[BELL.attribute]?.S?.includes(name) ?? true;
  }

  async note(name: string, notes: Notes): Promise<void> {
    const input = { TableName: this.table, ...notesWrite(name, ++this.revision, notes) };
    await this.aws.json('dynamodb', 'DynamoDB_20120810.PutItem', input, SECOND);
  }

  private async proof(): Promise<AgentEvent['identity']> {
    if (this.identity && Date.now() < this.identity.until) return this.identity.headers;
    const { body, contentType, audienceHeader } = IDENTITY_CALL;
    const signed = await this.aws.sign('sts', {
      headers: { 'content-type': contentType, [audienceHeader]: this.functionName },
      body,
    });
    this.identity = { headers: Object.fromEntries(signed.headers), until: Date.now() + IDENTITY_MS };
    return this.identity.headers;
  }
}
