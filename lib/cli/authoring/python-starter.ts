// The project that `leeward init --python` makes.
import { IGNORED, STARTER_FILES } from './starter';

const DAG = `import type { Construct } from 'constructs';
import { Container, Dag, type IOrchestrator, python, pythonImage } from 'leeward';
import * as z from 'zod';

export function hello(scope: Construct, orchestrator: IOrchestrator): Dag {
  const container = new Container(scope, 'Jobs', {
    orchestrator,
    image: pythonImage('jobs'),
    // On this machine its functions run in the active virtual environment. Without this line they run in Docker.
    local: { runner: 'process' },
  });

  const dag = new Dag(scope, 'hello', {
    orchestrator,
    schedule: '0 6 * * *',
    startPaused: true,
    params: z.object({ name: z.string().default('world') }),
    defaults: { container },
  });

  // This calls count(name=...) in jobs/greetings.py. What it returns is the task's output.
  const count = dag.task('count', {
    command: python('greetings:count', { name: dag.params.name }),
    output: z.object({ letters: z.number() }),
  });

  // Using an output makes this task wait for the one that gives it.
  dag.task('greet', { command: python('greetings:greet', { name: dag.params.name, letters: count.output.letters }) });

  return dag;
}
`;

const TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { App, Stack } from 'aws-cdk-lib';
import { Orchestrator } from 'leeward';
import { DagTest } from 'leeward/testing';
import { hello } from './hello.js';

test('hello greets whoever it is given', async () => {
  const stack = new Stack(new App(), 'Test');
  const dag = new DagTest(hello(stack, Orchestrator.fromName(stack, 'Leeward', 'default')));
  dag.stub('count', { output: { letters: 3 } });

  const run = await dag.run({ params: { name: 'Ada' } });

  assert.equal(run.state, 'success');
  assert.deepEqual(dag.launches.at(-1)?.input, { name: 'Ada', letters: 3 });
});
`;

const FUNCTIONS = `import leeward


def count(name: str) -> dict[str, int]:
    return {"letters": len(name)}


def greet(name: str, letters: int) -> None:
    print(f"Hello, {name}. Your name has {letters} letters on {leeward.context.ds}.")
`;

/** It has no [project], since the packages that the tasks need are in jobs/requirements.txt. */
const TOOLS = `# Leeward provides the leeward module to a task. These lines let editors and tests find it too.

[tool.pyright]
extraPaths = ["jobs", "node_modules/leeward/python"]

[tool.mypy]
mypy_path = ["jobs", "node_modules/leeward/python"]

[tool.pytest.ini_options]
pythonpath = ["jobs", "node_modules/leeward/python"]
`;

export const PYTHON_STARTER_FILES: Readonly<Record<string, string>> = {
  ...STARTER_FILES,
  'dags/hello.ts': DAG,
  'dags/hello.test.ts': TEST,
  'jobs/greetings.py': FUNCTIONS,
  'jobs/requirements.txt': '# The packages that the functions in this folder import, such as pandas.\n',
  'pyproject.toml': TOOLS,
};

export const PYTHON_IGNORED = [...IGNORED, '.venv', '__pycache__'];
