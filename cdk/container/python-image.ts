import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { FileSystem, IgnoreMode, Stage } from 'aws-cdk-lib';
import { AssetImage, type ContainerDefinition, ContainerImage, type ContainerImageConfig } from 'aws-cdk-lib/aws-ecs';
import type { Construct } from 'constructs';
import { ValueError } from '../../lib/spec/errors';
import { at, knownOnly, wrong } from '../synthesis/checks';
import { LEFT_OUT } from '../synthesis/left-out';

export interface PythonImageOptions {
  /**
   * Such as `'3.12'`.
   * @default - what the folder's `.python-version` says, or else 3.13
   */
  readonly version?: string;
}

const UV = 'uv==0.14.0';
const PIP = 'pip install --no-cache-dir';
const UV_PIP = 'uv pip install --system --no-cache --compile-bytecode';

const IGNORED = [...LEFT_OUT.map((name) => `**/${name}`), 'venv'];

/** An image whose Dockerfile Leeward writes. The user's folder is never changed. */
export class PythonImage extends AssetImage {
  constructor(
    private readonly folder: string,
    /** @internal */
    readonly _generated: { readonly dockerfile: string; readonly ignored: readonly string[] },
  ) {
    super(folder, { exclude: [..._generated.ignored], extraHash: _generated.dockerfile });
  }

  override bind(scope: Construct, definition: ContainerDefinition): ContainerImageConfig {
    return ContainerImage.fromAsset(this._context(scope)).bind(scope, definition);
  }

  /**
   * A copy of the folder with the Dockerfile in it, which is where the CDK needs one.
   * @internal
   */
  _context(scope: Construct): string {
    const context = resolve(Stage.of(scope)?.outdir ?? 'cdk.out', `python-image.${scope.node.addr}`);
    rmSync(context, { recursive: true, force: true });
    mkdirSync(context, { recursive: true });
    const exclude = [...this._generated.ignored, 'Dockerfile'];
    FileSystem.copyDirectory(this.folder, context, { exclude, ignoreMode: IgnoreMode.DOCKER });
    writeFileSync(join(context, 'Dockerfile'), this._generated.dockerfile);
    return context;
  }
}

/** An image of Python, a folder's code and the packages that its `requirements.txt` or `pyproject.toml` names. */
export function pythonImage(folder: string, options: PythonImageOptions = {}): ContainerImage {
  return at('pythonImage()', () => {
    knownOnly(options, ['version']);
    if (typeof folder !== 'string') throw wrong('its folder', folder, 'the path of a folder');
    const root = resolve(folder);
    if (!existsSync(root)) throw new ValueError(`the folder ${root} does not exist.`);
    const read = (name: string) => (existsSync(join(root, name)) ? readFileSync(join(root, name), 'utf8') : undefined);
    const { needs, command } = installationOf(root, read);
    const dockerfile = [
      `FROM public.ecr.aws/docker/library/python:${versionOf(options.version, read('.python-version'))}-slim`,
      'WORKDIR /app',
      // With only the list copied first, a change to the code installs nothing again.
      `COPY ${needs} .`,
      `RUN ${command}`,
      ...(needs === '.' ? [] : ['COPY . .']),
      '',
    ].join('\n');
    const own = (read('.dockerignore') ?? '').split(/\r?\n/).filter((line) => /^[^#\s]/.test(line));
    // The last rule that matches decides, so a line such as `!src` must not come after these.
    return new PythonImage(root, { dockerfile, ignored: [...own, ...IGNORED] });
  });
}

function versionOf(given: string | undefined, file: string | undefined): string {
  const version =
    given ??
    file
      ?.split(/\r?\n/)
      .find((line) => /^[^#\s]/.test(line))
      ?.trim() ??
    '3.13';
  if (typeof version === 'string' && /^3\.(9|[1-9]\d)(\.\d+)?$/.test(version)) return version;
  const name = given === undefined ? 'the version in .python-version' : 'version';
  throw wrong(name, version, "that of Python 3.9 or later, such as '3.12'");
}

/** How the packages are installed, and what of the folder that reads. */
function installationOf(root: string, read: (name: string) => string | undefined): { needs: string; command: string } {
  const requirements = read('requirements.txt');
  if (requirements !== undefined) {
    // An option or a path can name any other file.
    const standsAlone = !/^\s*(-(?!-hash\b)|[./]|[\w.-]+\/)|file:|\.(whl|zip|tar\.gz)\b/m.test(requirements);
    return { needs: standsAlone ? 'requirements.txt' : '.', command: `${PIP} --requirement requirements.txt` };
  }
  const project = read('pyproject.toml');
  if (project === undefined)
    throw new ValueError(`${root} has no requirements.txt or pyproject.toml. Add one, which may be empty.`);
  // pip knows nothing of the indexes that a project names for uv, and would fetch a private package's name from PyPI.
  const withUv = (...commands: string[]) => ({ needs: '.', command: [`${PIP} ${UV}`, ...commands].join(' && ') });
  if (existsSync(join(root, 'uv.lock'))) {
    const exported = 'uv export --quiet --no-cache --locked --no-dev --output-file pylock.toml';
    return withUv(exported, `${UV_PIP} --preview-features pylock --requirement pylock.toml`);
  }
  const lock = ['poetry.lock', 'pdm.lock', 'pylock.toml'].find((name) => existsSync(join(root, name)));
  if (lock)
    throw new ValueError(`it cannot install the versions in ${join(root, lock)}. Export them to requirements.txt.`);
  return withUv(`${UV_PIP} ${/^\s*\[build-system\]/m.test(project) ? '--editable .' : '--requirement pyproject.toml'}`);
}
