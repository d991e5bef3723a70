import { addAnswers } from './commands/answers';
import { addAssets } from './commands/assets';
import { addAudit } from './commands/audit';
import { addAirflow } from './commands/authoring/airflow';
import { addDev } from './commands/authoring/dev';
import { addDiff } from './commands/authoring/diff';
import { addInit } from './commands/authoring/init';
import { addRun } from './commands/authoring/run';
import { addValidate } from './commands/authoring/validate';
import { addDags } from './commands/dags';
import { addAlerts } from './commands/health/alerts';
import { addDeadLetters } from './commands/health/dead-letters';
import { addDoctor } from './commands/health/doctor';
import { addSmoke } from './commands/health/smoke';
import { addStatus } from './commands/health/status';
import { addHelp } from './commands/help';
import { addLogs } from './commands/logs';
import { addBackfill } from './commands/repairs/backfill';
import { addRepairs } from './commands/repairs/repairs';
import { addStale } from './commands/repairs/stale';
import { addRuns } from './commands/runs';
import { addConnections } from './commands/settings/connections';
import { addPools } from './commands/settings/pools';
import { addUsers } from './commands/settings/users';
import { addVariables } from './commands/settings/variables';
import { addTasks } from './commands/tasks';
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
