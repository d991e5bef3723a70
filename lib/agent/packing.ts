import { gunzipSync, gzipSync } from 'node:zlib';

// Lambda carries 6 MB each way. An output of 4 MiB can double when it is escaped as JSON text, but not when it is packed.

const MAX_BYTES = 64 * 1024 * 1024;

export function pack(value: unknown): string {
  return gzipSync(JSON.stringify(value), { level: 1 }).toString('base64');
}

export function unpack(text: string): unknown {
  return JSON.parse(gunzipSync(Buffer.from(text, 'base64'), { maxOutputLength: MAX_BYTES }).toString());
}
