import type { Alert, AlertMessage } from '../../spec/deploy/alerts';

// Slack reads mentions and links in "mrkdwn", and nothing in "plain_text". Whatever a user wrote goes in the latter.

/** Slack refuses a section with more. */
const SECTION_LENGTH = 3000;

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const plain = (text: string) => ({
  type: 'plain_text',
  text: text.slice(0, SECTION_LENGTH).toWellFormed(),
  emoji: false,
});
const markup = (text: string) => ({ type: 'mrkdwn', text, verbatim: true });
const section = (text: object) => ({ type: 'section', text });

/** A title is made of ids, which have no character that ends a link once these are escaped. */
function link({ title, url }: Pick<Alert, 'title' | 'url'>): object {
  return url ? markup(`<${escaped(url.replaceAll('|', '%7C'))}|${escaped(title)}>`) : plain(title);
}

export function headlineOf({ title, count }: AlertMessage): string {
  return count > 1 ? `${count} more alerts. The first: ${title}` : title;
}

export function slackMessage(message: AlertMessage): object {
  const { cause, runId, instance, tryNumber, owners, url, count, others = [], logLines = [] } = message;
  const title = headlineOf(message);
  const facts = [
    owners.length > 0 && `Owner: ${owners.join(', ')}`,
    runId && `Run: ${runId}`,
    instance && `Task: ${instance}${tryNumber ? `, try ${tryNumber}` : ''}`,
  ].filter((fact) => typeof fact === 'string');
  const log = logLines.join('\n').slice(-SECTION_LENGTH).trim().toWellFormed();
  const unlisted = count - 1 - others.length;
  const blocks = [
    section(link({ title, url })),
    cause && section(plain(cause)),
    facts.length > 0 && { type: 'context', elements: facts.map(plain) },
    log && {
      type: 'rich_text',
      elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text: log }] }],
    },
    others.length > 0 && { type: 'context', elements: others.map(link) },
    unlisted > 0 && { type: 'context', elements: [plain(`And ${unlisted} more.`)] },
  ];
  // `text` is what a notification shows.
  return { text: escaped(title), mrkdwn: false, unfurl_links: false, blocks: blocks.filter(Boolean) };
}
