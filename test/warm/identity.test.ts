import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { pack, unpack } from '../../lib/agent/packing';
import { stsIdentity } from '../../lib/aws/runners/agent/identity';
import { AGENT_VARIABLES } from '../../lib/spec/deploy/agent';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { takes, warmAccount, warmDag } from './account';

const ARN = 'arn:aws:sts::123456789012:assumed-role/Tools/0123';
const signed = (headers: string, signature = 'good') => ({
  authorization: `AWS4-HMAC-SHA256 Credential=A/20300101/us-east-1/sts/aws4_request, SignedHeaders=${headers}, Signature=${signature}`,
});
const PROOF = 'host;x-amz-date;x-leeward-audience';

const asked: { headers: IncomingHttpHeaders; body: string }[] = [];
const sts = createServer(async (request, response) => {
  asked.push({ headers: request.headers, body: await text(request) });
  const signature = request.headers.authorization?.split('Signature=')[1];
  response.statusCode = signature === 'good' ? 200 : signature === 'busy' ? 503 : 403;
  response.end(
    `<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>${ARN}</Arn><UserId>AROA:0123</UserId></GetCallerIdentityResult></GetCallerIdentityResponse>`,
  );
});
beforeAll(() => new Promise<void>((resolve) => sts.listen(0, '127.0.0.1', resolve)));
afterAll(() => void sts.close());

test('STS says who signed a proof, and is asked again only after some minutes', async () => {
  let now = 0;
  const identify = stsIdentity(`http://127.0.0.1:${(sts.address() as AddressInfo).port}/`, 'ours', { now: () => now });
  const proof = { ...signed(PROOF), 'x-leeward-audience': 'theirs', 'x-amz-target': 'other' };
  expect([await identify(proof), await identify(proof)]).toEqual(Array(2).fill({ arn: ARN, userId: 'AROA:0123' }));
  expect(asked).toMatchObject([
    { body: 'Action=GetCallerIdentity&Version=2011-06-15', headers: { 'x-leeward-audience': 'ours' } },
  ]);
  expect(asked[0]?.headers).not.toHaveProperty('x-amz-target');
  now += 6 * MINUTE;
  await identify(proof);
  expect(asked).toHaveLength(2);

  expect(await identify(signed('host;x-amz-date'))).toBeUndefined();
  expect(await identify(signed(PROOF, 'wrong'))).toBeUndefined();
  await expect(identify(signed(PROOF, 'busy'))).rejects.toThrow('STS answered 503');
});

test("an agent can act only as the task that was launched, and only for that container's steps", async () => {
  const { dag } = warmDag();
  for (const id of ['a', 'b']) dag.task(id, { command: ['true'] });
  const { trigger, wait, cloud, atRest } = await warmAccount([dag], () => takes(600));
  await trigger(MINUTE);
  const [a, b] = ['a', 'b'].map((instance) => {
    const task = cloud.fargate.containers.find(({ attempt }) => attempt.instance === instance)?.task;
    const variables = task?.overrides?.containerOverrides?.[0]?.environment;
    return {
      name: variables?.find(({ name }) => name === AGENT_VARIABLES.container)?.value,
      id: task?.taskArn.split('/').at(-1),
    };
  });
  async function call(container = '', session: string, call: object): Promise<unknown> {
    const event = {
      container,
      identity: { arn: `arn:aws:sts::${session}`, userId: `AROA:${session.split('/').at(-1)}` },
      call: pack(call),
    };
    const [result] = await Promise.all([cloud.runAgentApi(event), wait(5 * SECOND)]);
    return unpack(result.reply);
  }
  const failA = {
    type: 'work',
    returned: [],
    ended: [{ id: '1/1/a', startedAt: 1, exit: { cause: 'exited', exitCode: 1, at: 2 } }],
  };
  const askAsA = { type: 'question', step: '1/1/a', question: {} };
  const own = (id?: string) => `123456789012:assumed-role/Tools/${id}`;

  for (const session of [
    own(b?.id),
    `123456789012:assumed-role/Other/${a?.id}`,
    `999999999999:assumed-role/Tools/${a?.id}`,
  ])
    expect(await call(a?.name, session, failA)).toEqual({
      type: 'exit',
      reason: expect.stringContaining('was not launched as'),
    });
  await call(b?.name, own(b?.id), { ...failA, running: '1/1/b' });
  expect(await call(b?.name, own(b?.id), askAsA)).toEqual({ refused: 'This container is not running that step.' });
  expect(await call(a?.name, own(a?.id), askAsA)).toEqual({ refused: expect.stringContaining('A step can ask only') });

  await wait(HOUR);
  expect(atRest().map(({ ending }) => ending?.outcome)).toEqual(['success', 'success']);
});
