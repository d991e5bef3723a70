import { addRun } from './commands/run';
import { runProgram } from './program';

runProgram(addRun);
