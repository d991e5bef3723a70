import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import type { FunctionContext } from '../spec/deploy/functions';
import { asText, type Json } from '../spec/values/json';
import { CLIENT } from './service';

export interface Input {
  readonly bucket: string;
  readonly key?: Json;
  readonly prefix?: Json;
}

/** One check of `waitForObject`. It lists the bucket, and so needs no right to read what is in it. */
export async function handler({ bucket, key, prefix = '' }: Input, context: FunctionContext): Promise<void> {
  const wanted = asText(key === undefined ? prefix : key);
  if (key === '') context.fail('Its key is empty, which no object has.');
  // A key comes before all those that begin with it.
  const command = new ListObjectsV2Command({ Bucket: bucket, Prefix: wanted, MaxKeys: key === undefined ? 1000 : 1 });
  const { Contents = [] } = await new S3Client({ ...CLIENT, maxAttempts: 3, followRegionRedirects: true }).send(
    command,
  );
  // The console and Hadoop mark a folder with an empty object before anything is in it.
  const isFolder = (name = '') => name.endsWith('/') || name.endsWith('_$folder$');
  const found = Contents.find(({ Key, Size }) => (key === undefined ? Size || !isFolder(Key) : Key === wanted));
  if (!found) context.notReady(`There is nothing ${key === undefined ? 'under' : 'at'} s3://${bucket}/${wanted}.`);
  console.log(`Found s3://${bucket}/${found.Key}`);
}
