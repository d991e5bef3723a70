import type { Blobs } from '../runtime/ports';

export class MemoryBlobs implements Blobs {
  readonly texts = new Map<string, string>();

  async put(key: string, text: string): Promise<void> {
    this.texts.set(key, text);
  }

  async get(key: string): Promise<string | undefined> {
    return this.texts.get(key);
  }

  async delete(key: string): Promise<void> {
    this.texts.delete(key);
  }
}
