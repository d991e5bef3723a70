import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { folderBlob, type PackedFile } from '../../spec/python';

type GetBlob = (key: string) => Promise<string | undefined>;

const unpacking = new Map<string, Promise<void>>();

/** The path of a folder that travels with a DAG's version. It is fetched and unpacked in `parent` only the first time. */
export async function unpackFolder(parent: string, hash: string, getBlob: GetBlob): Promise<string> {
  const folder = join(parent, hash);
  if (!unpacking.has(folder) && !existsSync(folder)) {
    const unpacked = unpack(folder, hash, getBlob).finally(() => unpacking.delete(folder));
    unpacking.set(folder, unpacked);
  }
  await unpacking.get(folder);
  return folder;
}

async function unpack(folder: string, hash: string, getBlob: GetBlob): Promise<void> {
  const text = await getBlob(folderBlob(hash));
  if (text === undefined) throw new Error(`The folder ${hash} of its DAG was not stored. Deploy the DAG again.`);
  const files: PackedFile[] = JSON.parse(String(await promisify(gunzip)(Buffer.from(text, 'base64'))));
  await mkdir(dirname(folder), { recursive: true });
  // It appears whole or not at all, since another process may be unpacking it too.
  const draft = await mkdtemp(`${folder}-`);
  const root = join(draft, 'files');
  try {
    await mkdir(root);
    for (const { path, base64, executable } of files) {
      const file = join(root, path);
      if (!file.startsWith(root + sep)) throw new Error(`The folder ${hash} names a file outside itself: ${path}`);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, base64, { encoding: 'base64', mode: executable ? 0o755 : 0o644 });
    }
    await rename(root, folder);
  } catch (error) {
    if (!existsSync(folder)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
