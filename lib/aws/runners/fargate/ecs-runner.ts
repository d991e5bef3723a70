import { type ECSClient, ListTasksCommand, RunTaskCommand, StopTaskCommand } from '@aws-sdk/client-ecs';
import type {
  AgentRequest,
  ContainerReport,
  ContainerRequest,
  LaunchResult,
  OutputSearch,
} from '../../../engine/launch';
import type { AgentContainers, Clock, ContainerRef, LogPage, LogRange, LogTimes, Runner } from '../../../runtime/ports';
import type { Instant } from '../../../spec/dag';
import { stepLogStream } from '../../../spec/deploy/agent';
import { type EcsTarget, installationNames, LOG_PREFIX, MAIN_CONTAINER } from '../../../spec/deploy/deployment';
import { ValueError } from '../../../spec/errors';
import type { LogStream, TaskLogs } from '../task-logs';
import { resultOfError, resultOfReply } from './ecs-refusals';
import { ecsTask, reportOf } from './ecs-reports';
import { ecsTarget, type RunnerSettings, runTaskInput } from './ecs-request';
import { TaskDescriber } from './task-describer';
import { FARGATE_TRAITS } from './traits';
import { checkArchitecture } from './wrong-architecture';

const MAX_REASON_LENGTH = 255;

export class EcsRunner implements Runner<ContainerRequest> {
  readonly traits = FARGATE_TRAITS;
  readonly agents: AgentContainers = {
    launch: (request) => this.launch(request),
    stop: (handle, reason) => this.stop({ handle }, reason),
    inspect: async (token, known) => {
      const handle = known ?? (await this.find(token));
      return handle === undefined ? { token, handle: '', status: 'missing' } : this.describe(token, handle);
    },
  };
  private readonly describer: TaskDescriber;

  constructor(
    private readonly settings: RunnerSettings,
    private readonly logs: TaskLogs,
    private readonly clock: Clock,
    private readonly client: ECSClient,
    /** It must never retry. A refusal after a hidden try of unknown outcome would read as "nothing started". */
    private readonly launcher: ECSClient,
  ) {
    this.describer = new TaskDescriber(client, settings.clusterArn, clock);
  }

  async launch(request: ContainerRequest | AgentRequest): Promise<LaunchResult> {
    try {
      return resultOfReply(await this.launcher.send(new RunTaskCommand(runTaskInput(request, this.settings))));
    } catch (error) {
      return error instanceof ValueError ? { outcome: 'rejected', detail: error.message } : resultOfError(error);
    }
  }

  async find(token: string): Promise<string | undefined> {
    const { clusterArn: cluster, installation } = this.settings;
    const startedBy = installationNames(installation).startedByPrefix + token;
    // Only a page with no token is the last, however little it holds.
    for (let nextToken: string | undefined; ; ) {
      const page = await this.client.send(new ListTasksCommand({ cluster, startedBy, nextToken }));
      if (page.taskArns?.[0] || !page.nextToken) return page.taskArns?.[0];
      nextToken = page.nextToken;
    }
  }

  async stop({ handle }: Pick<ContainerRef, 'handle'>, reason: string): Promise<void> {
    const input = {
      cluster: this.settings.clusterArn,
      task: handle,
      reason: reason.slice(0, MAX_REASON_LENGTH).toWellFormed(),
    };
    try {
      await this.client.send(new StopTaskCommand(input));
    } catch (error) {
      // ECS forgets a task about an hour after it stops.
      if (!(error instanceof Error && /task was not found/i.test(error.message))) throw error;
    }
  }

  private async describe(token: string, handle: string): Promise<ContainerReport> {
    const task = await this.describer.describe(handle);
    return task ? reportOf(ecsTask.parse(task), token, this.clock.now()) : { token, handle, status: 'missing' };
  }

  async inspect(container: ContainerRef): Promise<ContainerReport> {
    const report = await this.describe(container.token, container.handle);
    const checked = await checkArchitecture(report, this.logs, streamOf(container));
    // An inspection never withholds an exit while it waits for the log, or a task that has ended could be timed out.
    return checked.exit ? checked : report;
  }

  /** Adds to an event's report what only the task's log can show. */
  examine(report: ContainerReport, logGroup: string): Promise<ContainerReport> {
    return checkArchitecture(report, this.logs, streamIn({ logGroup, logPrefix: LOG_PREFIX }, report.handle));
  }

  findOutput(container: ContainerRef, marker: string, stoppedAt: Instant): Promise<OutputSearch> {
    return this.logs.findOutput(streamOf(container), marker, stoppedAt);
  }

  readLog(container: ContainerRef, range: LogRange, times: LogTimes): Promise<LogPage> {
    return this.logs.read(streamOf(container), range, times);
  }
}

function streamOf({ handle, token, target, isStep }: ContainerRef): LogStream {
  const logs = ecsTarget.parse(target);
  return isStep
    ? { logGroupName: logs.logGroup, logStreamName: stepLogStream(logs.logPrefix, token) }
    : streamIn(logs, handle);
}

function streamIn({ logGroup, logPrefix }: Pick<EcsTarget, 'logGroup' | 'logPrefix'>, handle: string): LogStream {
  return { logGroupName: logGroup, logStreamName: `${logPrefix}/${MAIN_CONTAINER}/${handle.split('/').at(-1)}` };
}
