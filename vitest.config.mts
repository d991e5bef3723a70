import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** These take a minute or more each. */
const LONG = [
  'test/aws/*rehearsal.test.ts',
  'test/engine/{conformance,limits,size}.test.ts',
  'test/package/install.test.ts',
  'test/simulation/{quotas,simulation}.test.ts',
];
/** These start many processes, change their own, or depend on what the CDK's validation finds. */
const ISOLATED = [
  'test/{cli,console,docs,local,package}/**/*.test.ts',
  'test/aws/{linters,scale}.test.ts',
  'test/cdk/shell-script.test.ts',
  'test/{functions,jobs}/local.test.ts',
];
/** These need no build, Python or browser. */
const QUICK = ['test/{spec,engine,cdk,api}/**/*.test.ts', 'test/simulation/first-seeds.test.ts'];

/** A worker keeps its modules from file to file. The CDK's validation would only warn, and takes seconds. */
const SHARED = { isolate: false, env: { CDK_VALIDATION: 'false' }, unstubEnvs: true };

/** A file belongs to the first project that includes it. The longest files come first, so that workers end together. */
const PROJECTS = [
  { name: 'long', include: LONG },
  { name: 'isolated', include: ISOLATED },
  { name: 'quick', include: QUICK, ...SHARED },
  { name: 'other', include: ['{test,examples}/**/*.test.ts'], ...SHARED },
];

class InProjectOrder extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    return PROJECTS.flatMap(({ name }) => sorted.filter(({ project }) => project.name === name));
  }
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^leeward$/, replacement: source('cdk/index.ts') },
      { find: /^leeward\/testing$/, replacement: source('lib/testing/index.ts') },
    ],
  },
  test: {
    setupFiles: ['test/support/offline.ts'],
    // These only bound a failure, so they allow for a busy machine.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 60_000 } },
    maxWorkers: '100%',
    sequence: { sequencer: InProjectOrder },
    projects: PROJECTS.map((project, at) => ({
      extends: true,
      test: { ...project, exclude: ['**/node_modules/**', ...PROJECTS.slice(0, at).flatMap(({ include }) => include)] },
    })),
  },
});
