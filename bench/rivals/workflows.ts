import { type Plan, type Shape, type Timings, tasksIn } from '../plan';
import { repeat, secondsFor } from '../support/timing';

interface Workflow {
  readonly shape: Shape;
  readonly tasks: number;
  readonly seconds: number;
}

/** For a rival whose workflows are functions. `runAll` starts a program that runs them, and prints a line for each. */
export async function timeWorkflows(
  runAll: (shapes: readonly Shape[]) => Promise<string>,
  plan: Plan,
): Promise<Timings> {
  async function checked(shapes: readonly Shape[]): Promise<Workflow[]> {
    const printed = await runAll(shapes);
    const workflows: Workflow[] = printed.match(/^\{"shape".*/gm)?.map((line) => JSON.parse(line)) ?? [];
    if (workflows.length !== shapes.length || workflows.some(({ shape, tasks }) => tasks !== tasksIn(shape, plan)))
      throw new Error(`Not every task was run:\n${printed}`);
    return workflows;
  }

  const command = await repeat(plan.repeats, () => secondsFor(() => checked(['three'])));
  const times = (shape: Shape) => Array<Shape>(plan.repeats).fill(shape);
  const workflows = await checked(['three', ...times('chain'), ...times('fan')]);
  const secondsOf = (wanted: Shape) => workflows.filter(({ shape }) => shape === wanted).map(({ seconds }) => seconds);
  return { chain: secondsOf('chain'), fan: secondsOf('fan'), command };
}
