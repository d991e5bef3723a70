import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Image } from '../stand-in/process-host';

export const STAND_IN_PROGRAMS = join(__dirname, 'bin');

/** Stands for the registries. An asset's image is its staged folder, on top of this machine's programs. */
export class Images {
  /** Images in a registry, by name. A test adds its own, such as one whose PATH leads to a Python environment. */
  readonly named = new Map<string, Image>();
  private readonly assets = new Map<string, string>();

  /** `node` stands for the one in the official image. */
  constructor(private readonly node: string) {}

  addAssembly(assembly: string): void {
    for (const file of readdirSync(assembly).filter((name) => name.endsWith('.assets.json'))) {
      const manifest: { dockerImages?: Record<string, { source: { directory: string } }> } = JSON.parse(
        readFileSync(join(assembly, file), 'utf8'),
      );
      for (const [hash, { source }] of Object.entries(manifest.dockerImages ?? {})) {
        this.assets.set(hash, resolve(assembly, source.directory));
      }
    }
  }

  pull(name: string): Image | undefined {
    if (name.includes('/aws-cli/aws-cli:')) {
      return { directory: '/', entryPoint: ['aws'], environment: { PATH: `${STAND_IN_PROGRAMS}:${process.env.PATH}` } };
    }
    if (name.includes('/docker/library/node:'))
      return { directory: '/', environment: { PATH: `${dirname(this.node)}:${process.env.PATH}` } };
    if (this.named.has(name)) return this.named.get(name);
    const directory = this.assets.get(name.split(':').at(-1) ?? '');
    if (!directory) return undefined;
    const dockerfile = readFileSync(join(directory, 'Dockerfile'), 'utf8');
    const list = (instruction: string): string[] | undefined => {
      const json = new RegExp(`^${instruction} (\\[.*\\])$`, 'm').exec(dockerfile)?.[1];
      return json === undefined ? undefined : JSON.parse(json);
    };
    return { directory, entryPoint: list('ENTRYPOINT'), command: list('CMD') };
  }
}
