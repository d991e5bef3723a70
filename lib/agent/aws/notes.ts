import { deflateRawSync } from 'node:zlib';
import type { Notes } from '../../engine/fleet/protocol';
import { NOTES } from '../../spec/deploy/agent';
import { TABLE_KEYS } from '../../spec/deploy/deployment';

/** The PutItem that stores an agent's notes, unless they have been closed. Each has a higher revision, so that a late one fails. */
export function notesWrite(name: string, revision: number, notes: Notes) {
  const { partition, sort } = TABLE_KEYS.table;
  return {
    Item: {
      [partition]: { S: NOTES.partitionPrefix + name },
      [sort]: { S: NOTES.sort },
      revision: { N: String(revision) },
      body: { B: deflateRawSync(JSON.stringify(notes)).toString('base64') },
    },
    ConditionExpression: 'attribute_not_exists(#revision) OR #revision < :revision AND attribute_not_exists(#closed)',
    ExpressionAttributeNames: { '#revision': 'revision', '#closed': NOTES.closedBy },
    ExpressionAttributeValues: { ':revision': { N: String(revision) } },
  };
}
