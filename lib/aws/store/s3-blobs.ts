import { DeleteObjectCommand, GetObjectCommand, PutObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import type { Blobs } from '../../runtime/ports';
import { ignoring } from '../client-config';

export class S3Blobs implements Blobs {
  constructor(
    private readonly client: S3Client,
    private readonly bucket: string,
  ) {}

  async put(key: string, text: string): Promise<void> {
    await this.client.send(new PutObjectCommand({ Bucket: this.bucket, Key: key, Body: Buffer.from(text) }));
  }

  async get(key: string): Promise<string | undefined> {
    const command = new GetObjectCommand({ Bucket: this.bucket, Key: key });
    const reply = await this.client.send(command).catch(ignoring('NoSuchKey'));
    return reply?.Body?.transformToString();
  }

  async delete(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ Bucket: this.bucket, Key: key }));
  }
}
