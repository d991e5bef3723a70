import { addDev } from './commands/dev';
import { runProgram } from './program';

runProgram(addDev);
