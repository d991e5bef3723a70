import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

// Values are kept by kind and time, so a rerun writes over its own and doubles nothing. `read` includes both ends.

function folder(root) {
  const folderOf = async (kind) => {
    await mkdir(join(root, kind), { recursive: true });
    return join(root, kind);
  };
  return {
    async write(kind, time, value) {
      const draft = join(await folderOf('drafts'), String(process.pid));
      await writeFile(draft, JSON.stringify(value));
      await rename(draft, join(await folderOf(kind), time));
    },
    async read(kind, from, to) {
      const times = (await readdir(await folderOf(kind))).filter((time) => time >= from && time <= to).sort();
      return Promise.all(times.map(async (time) => [time, JSON.parse(await readFile(join(root, kind, time), 'utf8'))]));
    },
  };
}

async function dynamodb(TableName) {
  const { DynamoDB, paginateQuery } = await import('@aws-sdk/client-dynamodb');
  const client = new DynamoDB();
  return {
    write: (kind, time, value) =>
      client.putItem({
        TableName,
        Item: { kind: { S: kind }, time: { S: time }, value: { S: JSON.stringify(value) } },
      }),
    async read(kind, from, to) {
      const query = {
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: '#kind = :kind AND #time BETWEEN :from AND :to',
        ExpressionAttributeNames: { '#kind': 'kind', '#time': 'time' },
        ExpressionAttributeValues: { ':kind': { S: kind }, ':from': { S: from }, ':to': { S: to } },
      };
      const found = [];
      for await (const { Items } of paginateQuery({ client }, query))
        found.push(...Items.map(({ time, value }) => [time.S, JSON.parse(value.S)]));
      return found;
    },
  };
}

const [, kind, name] = process.env.STORE.match(/^(folder|dynamodb):(.+)$/);
export const store = await { folder, dynamodb }[kind](name);
