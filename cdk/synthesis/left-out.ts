// The files that are never published from a user's folder, at any depth.

const SECRETS = ['.env', '.env.*', '*.env', '.envrc', '.aws', '.ssh', '.netrc'];
const OF_TOOLS = ['.git', '.venv', '__pycache__', '.*_cache', 'node_modules', 'cdk.out', '.leeward', '.DS_Store'];

/** `*` matches any characters of a name. */
export const LEFT_OUT: readonly string[] = [...SECRETS, ...OF_TOOLS];

function matcher(patterns: readonly string[]): (name: string) => boolean {
  const pattern = new RegExp(`^(${patterns.join('|').replaceAll('.', '\\.').replaceAll('*', '.*')})$`);
  return (name) => pattern.test(name);
}

export const holdsSecrets = matcher(SECRETS);
export const isNeverPacked = matcher(LEFT_OUT);
