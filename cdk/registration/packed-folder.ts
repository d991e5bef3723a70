import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { ValueError } from '../../lib/spec/errors';
import { hashOf } from '../../lib/spec/hash';
import { LIMITS } from '../../lib/spec/limits';
import type { PackedFile } from '../../lib/spec/python';
import { isNeverPacked } from '../synthesis/left-out';

/** A folder as it travels with a DAG's version. */
export interface PackedFolder {
  /** It changes with the files' names and contents, and with nothing else. */
  readonly hash: string;
  readonly text: string;
}

/** Links are followed. `isLeftOut` is given each file's and folder's path from `root`, with `/` between its parts. */
export function packFolder(root: string, isLeftOut: (path: string) => boolean = () => false): PackedFolder {
  const files: PackedFile[] = [];
  let bytes = 0;
  const visit = (folder: string, around: readonly string[]): void => {
    const real = realpathSync(join(root, folder));
    if (around.includes(real))
      throw new ValueError(`${join(root, folder)} is a link to a folder that holds it. Remove the link.`);
    for (const name of readdirSync(join(root, folder)).sort()) {
      const path = posix.join(folder, name);
      if (isNeverPacked(name) || isLeftOut(path)) continue;
      const stats = statSync(join(root, path), { throwIfNoEntry: false });
      if (stats?.isDirectory()) visit(path, [...around, real]);
      if (!stats?.isFile()) continue;
      bytes += stats.size;
      if (bytes > LIMITS.folderBytes) {
        throw new ValueError(
          `the folder ${root} passes the limit of ${LIMITS.folderBytes} bytes at ${path}. Put large files in the image, or in S3.`,
        );
      }
      const base64 = readFileSync(join(root, path), 'base64');
      files.push(stats.mode & 0o100 ? { path, base64, executable: true } : { path, base64 });
    }
  };
  visit('', []);
  const json = JSON.stringify(files);
  return { hash: hashOf(json), text: gzipSync(json).toString('base64') };
}
