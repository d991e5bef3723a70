import { addAlerts } from './commands/alerts';
import { addAnswers } from './commands/answers';
import { addAssets } from './commands/assets';
import { addAudit } from './commands/audit';
import { addAirflow } from './commands/authoring/airflow';
import { addDev } from './commands/authoring/dev';
import { addDiff } from './commands/authoring/diff';
import { addInit } from './commands/authoring/init';
import { addRun } from './commands/authoring/run';
import { addValidate } from './commands/authoring/validate';
import { addBackfill } from './commands/backfill';
import { addConnections } from './commands/connections';
import { addDags } from './commands/dags';
import { addDeadLetters } from './commands/dead-letters';
import { addDoctor } from './commands/doctor';
import { addHelp } from './commands/help';
import { addLogs } from './commands/logs';
import { addPools } from './commands/pools';
import { addRepairs } from './commands/repairs';
import { addRuns } from './commands/runs';
import { addSmoke } from './commands/smoke';
import { addStale } from './commands/stale';
import { addStatus } from './commands/status';
import { addTasks } from './commands/tasks';
import { addUsers } from './commands/users';
import { addVariables } from './commands/variables';
import { addWhy } from './commands/why';
import { runProgram } from './program';

// Every command is declared on every start, so each imports what is slow to load only once it is chosen.
const GROUPS = {
  'Write DAGs:': [addInit, addDev, addRun, addValidate, addDiff, addAirflow],
  'Operate them, here or on AWS:': [
    addDags,
    addRuns,
    addTasks,
    addLogs,
    addWhy,
    addBackfill,
    addStale,
    addRepairs,
    addAnswers,
    addAssets,
  ],
  'Look after an installation:': [
    addStatus,
    addConnections,
    addVariables,
    addPools,
    addUsers,
    addAudit,
    addAlerts,
    addDeadLetters,
    addDoctor,
    addSmoke,
  ],
  'Help:': [addHelp],
};

runProgram((program) => {
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
});
