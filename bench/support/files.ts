import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { WORK } from './places';

/** Copies of a file of work/, by name, each with its own number in place of `NUMBER`. */
export function filesFrom(template: string, count: number): Record<string, string> {
  const text = readFileSync(join(WORK, template), 'utf8');
  const copy = (n: number) => [`single_${n}${extname(template)}`, text.replaceAll('NUMBER', String(n))];
  return Object.fromEntries(Array.from({ length: count }, (_, n) => copy(n)));
}

export function writeFiles(folder: string, files: Readonly<Record<string, string>>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}
