import type { Manifest } from './manifest';

/** Local mode sets this to `1` for the synthesis it starts. Only then are `LocalManifest` files written. */
export const LOCAL_SYNTH_VARIABLE = 'LEEWARD_LOCAL_SYNTH';

/** How the names of `LocalManifest` files end. They may be in nested assemblies too. */
export const LOCAL_MANIFEST_SUFFIX = '.leeward-local.json';

/** A manifest, with what local mode needs in place of a deployment. It is never uploaded. */
export interface LocalManifest {
  /** The stack that owns these DAGs. */
  readonly source: string;
  /** The construct path by which the CDK's command would deploy that stack. */
  readonly path?: string;
  /** The construct path of its `Stage`, which is empty for the app itself. */
  readonly stage?: string;
  readonly installation: string;
  readonly manifest: Manifest;
  readonly containers: Readonly<Record<string, LocalContainer>>;
  readonly functions?: Readonly<Record<string, LocalFunction>>;
}

export interface LocalFunction {
  /** For people to read. */
  readonly name: string;
  /** The Python file that stands in for a user's own function. It is read as it stands, and has no bundle. */
  readonly pythonFile?: string;
  /** Absent for a user's own function that has nothing to stand in for it. */
  readonly bundle?: {
    readonly code: string;
    readonly hash: string;
    /** The project's files that went into it. */
    readonly inputs?: readonly string[];
  };
  readonly environment: Readonly<Record<string, string>>;
  /** Variables that only a deployment knows and `local` does not supply. */
  readonly missing: readonly string[];
  /** Their ids. */
  readonly connections?: readonly string[];
  /** It calls AWS, and so is refused without `--profile`. */
  readonly needsProfile?: boolean;
}

export type LocalImage =
  | { readonly kind: 'registry'; readonly name: string }
  | {
      readonly kind: 'asset';
      /** Absolute path of the build context. */
      readonly directory: string;
      /** Changes with the contents and the build options. */
      readonly hash: string;
      readonly file?: string;
      /** Used in place of a Dockerfile and a `.dockerignore` in the folder. */
      readonly generated?: { readonly dockerfile: string; readonly ignored: readonly string[] };
      readonly target?: string;
      readonly buildArgs?: Readonly<Record<string, string>>;
    }
  /** Its name is known only once deployed, as with a repository in the same app. */
  | { readonly kind: 'deployed'; readonly hint: string };

export interface LocalContainer {
  readonly runner: 'process' | 'docker';
  readonly image: LocalImage;
  readonly platform: 'linux/amd64' | 'linux/arm64';
  readonly entryPoint?: readonly string[];
  /** Where the process runner starts commands: `local.workingDirectory`, or else an asset's source folder. */
  readonly workingDirectory?: string;
  /** The container's own variables, which a task's replace. */
  readonly environment: Readonly<Record<string, string>>;
  /** `local.environment`, which replaces both. */
  readonly overrides: Readonly<Record<string, string>>;
  /** `local.secrets`. */
  readonly secrets: Readonly<Record<string, string>>;
  /** `local.secretFiles`. */
  readonly secretFiles?: Readonly<Record<string, string>>;
  /** Their ids. */
  readonly connections?: readonly string[];
  /** Variables and secrets that only a deployment knows and `local` does not supply. */
  readonly missing: { readonly environment: readonly string[]; readonly secrets: readonly string[] };
}
