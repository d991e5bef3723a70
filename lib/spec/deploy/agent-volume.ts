// How the agent gets into a user's image: a first container fills a volume, from which the main one is started.

export const INSTALLER_CONTAINER = 'installer';

/** The main container's mounts. Only the agent's own is read-only. */
export const AGENT_MOUNT = '/leeward-agent';
export const SCRATCH_MOUNT = '/leeward-scratch';

/** What the installer leaves in the agent's folder. */
export const AGENT_FILES = {
  starter: 'start',
  libraries: 'lib',
  loader: 'lib/loader',
  node: 'node',
  mkfifo: 'mkfifo',
  /** With any other ending, a package.json in the image's root would decide how it is read. */
  agent: 'agent.cjs',
  python: 'python',
} as const;

/** Runs one of the installed programs with its own loader and libraries, so that it needs nothing of the image's. */
export function installedCommand(folder: string, program: 'node' | 'mkfifo'): string[] {
  const { loader, libraries } = AGENT_FILES;
  return [folder + loader, '--library-path', folder + libraries, folder + AGENT_FILES[program]];
}

export function agentEntryPoint(folder: string): string[] {
  const node = [...installedCommand(folder, 'node'), '--openssl-config=/dev/null'];
  return [folder + AGENT_FILES.starter, ...node, folder + AGENT_FILES.agent];
}

/** The agent's own code, as it is stored: the text of each file, by its path in the agent's folder. */
export type AgentPackage = Readonly<Record<string, string>>;

/** Holds, as JSON, `InstallerSettings` in the first container and `AgentSettings` in the main one. */
export const SETTINGS_VARIABLE = 'LEEWARD_AGENT_SETTINGS';

interface Common {
  readonly region: string;
  readonly urlSuffix: string;
  /** Each folder ends with a slash. */
  readonly folders: { readonly agent: string; readonly scratch: string; readonly files: string };
}

export interface InstallerSettings extends Common {
  readonly package: { readonly bucket: string; readonly key: string; readonly sha256: string };
}

export interface AgentSettings extends Common {
  readonly bucket: string;
  readonly logGroup: string;
  readonly entryPoint: readonly string[];
  /** The variables whose values are masked in logs. */
  readonly secrets: readonly string[];
  /** How long a stopped step has before it is killed. */
  readonly stopGraceMs: number;
}
