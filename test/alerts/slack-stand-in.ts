import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

interface Part {
  type?: string;
  text?: string | Part;
  elements?: Part[];
}

export interface Post {
  text: string;
  blocks: Part[];
}

const partsOf = (part: Part): Part[] => [
  part,
  ...(typeof part.text === 'object' ? partsOf(part.text) : []),
  ...(part.elements ?? []).flatMap(partsOf),
];

/** The texts in which Slack looks for mentions and links. */
export function markupOf(post: Post): string[] {
  const parsed = post.blocks.flatMap(partsOf).filter(({ type }) => type === 'mrkdwn');
  return [post.text, ...parsed.map((part) => String(part.text))];
}

function isValid({ blocks = [] }: Post): boolean {
  const parts = blocks.flatMap(partsOf);
  return (
    blocks.length <= 50 &&
    parts.every(({ type, elements = [] }) => type !== 'context' || (elements.length > 0 && elements.length <= 10)) &&
    parts.every(({ text }) => typeof text !== 'string' || (text.length > 0 && text.length <= 3000))
  );
}

/** An incoming webhook with Slack's documented limits: one message a second, and the sizes of blocks. */
export async function slackStandIn(now: () => number = Date.now) {
  let last = -Infinity;
  const slack = {
    url: '',
    posts: [] as Post[],
    refused: [] as number[],
    /** What to answer in place of taking a message. */
    outage: undefined as { status: number; body: string; retryAfter?: number } | undefined,
    authorization: undefined as string | undefined,
    close: () => void server.close().closeAllConnections(),
  };
  const server = createServer(async (request, response) => {
    const post = JSON.parse(await text(request));
    const tooSoon = now() - last < 1000 && { status: 429, body: 'rate_limited', retryAfter: 1 };
    const refusal: typeof slack.outage | false =
      slack.outage || tooSoon || (!isValid(post) && { status: 400, body: 'invalid_blocks' });
    if (refusal) {
      slack.refused.push(refusal.status);
      response.writeHead(refusal.status, refusal.retryAfter ? { 'Retry-After': refusal.retryAfter } : {});
      return void response.end(refusal.body);
    }
    last = now();
    slack.authorization = request.headers.authorization;
    slack.posts.push(post);
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  slack.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/services/made-up-token`;
  return slack;
}
