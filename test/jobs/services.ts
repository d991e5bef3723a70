import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { arnOf, type Need } from '../aws/rehearsal/needs';
import { listen } from '../aws/support/listen';

type Body = Record<string, never>;
export type Fate = 'running' | 'succeeded' | 'failed' | 'cancelled';

export const REASON = 'The table is gone';

/** The operations of the two services that do not name them in a header. */
const PATHS: readonly (readonly [RegExp, string])[] = [
  [/^POST \/v1\/submitjob/, 'SubmitJob'],
  [/^POST \/v1\/listjobs/, 'ListJobs'],
  [/^POST \/v1\/describejobs/, 'DescribeJobs'],
  [/^POST \/v1\/terminatejob/, 'TerminateJob'],
  [/^POST .*\/jobruns$/, 'StartJobRun'],
  [/^GET .*\/jobruns$/, 'ListJobRuns'],
  [/^GET .*\/jobruns\//, 'GetJobRun'],
  [/^DELETE .*\/jobruns\//, 'CancelJobRun'],
];

const named = (fate: Fate, ...[running, succeeded, failed, cancelled]: string[]) =>
  ({ running, succeeded, failed, cancelled })[fate];
const ifFailed = <T>(fate: Fate, value: T) => (fate === 'failed' ? value : undefined);

/** moto runs no job, so these put a state into its answers, in the fields and words of each service's API model. */
const STATES: Readonly<Record<string, (reply: Body, fate: Fate) => unknown>> = {
  'glue:GetJobRun': ({ JobRun }, fate) =>
    Object.assign(JobRun, {
      JobRunState: named(fate, 'STOPPING', 'SUCCEEDED', 'FAILED', 'STOPPED'),
      ErrorMessage: ifFailed(fate, REASON),
    }),
  'athena:GetQueryExecution': ({ QueryExecution }, fate) =>
    Object.assign(QueryExecution, {
      Status: {
        State: named(fate, 'QUEUED', 'SUCCEEDED', 'FAILED', 'CANCELLED'),
        StateChangeReason: ifFailed(fate, REASON),
      },
    }),
  'batch:DescribeJobs': ({ jobs }, fate) =>
    Object.assign(jobs[0], {
      status: named(fate, 'RUNNABLE', 'SUCCEEDED', 'FAILED', 'FAILED'),
      statusReason: ifFailed(fate, REASON),
    }),
  'elasticmapreduce:DescribeStep': ({ Step }, fate) =>
    Object.assign(Step, {
      Status: {
        State: named(fate, 'CANCEL_PENDING', 'COMPLETED', 'FAILED', 'CANCELLED'),
        FailureDetails: ifFailed(fate, { Reason: REASON }),
      },
    }),
  'emr-serverless:GetJobRun': ({ jobRun }, fate) =>
    Object.assign(jobRun, {
      state: named(fate, 'CANCELLING', 'SUCCESS', 'FAILED', 'CANCELLED'),
      stateDetails: ifFailed(fate, REASON),
    }),
  'states:DescribeExecution': (reply, fate) =>
    Object.assign(reply, {
      status: named(fate, 'RUNNING', 'SUCCEEDED', 'FAILED', 'ABORTED'),
      cause: ifFailed(fate, REASON),
      output: '{"rows":7}',
    }),
};

/** The cancels that moto lacks, or accepts without effect. Each gives the id that it was asked to stop, and its reply. */
const CANCELS: Readonly<Record<string, (input: Body) => [id: string, reply: object]>> = {
  'glue:BatchStopJobRun': ({ JobName, JobRunIds }) => [
    JobRunIds[0],
    { SuccessfulSubmissions: [{ JobName, JobRunId: JobRunIds[0] }], Errors: [] },
  ],
  'elasticmapreduce:CancelSteps': ({ StepIds }) => [
    StepIds[0],
    { CancelStepsInfoList: [{ StepId: StepIds[0], Status: 'SUBMITTED' }] },
  ],
  'batch:TerminateJob': ({ jobId }) => [jobId, {}],
};

export interface Call {
  /** As in IAM, such as `glue:StartJobRun`. */
  readonly action: string;
  readonly input: Body;
  readonly path: string;
  /** Those of the Batch job that it names. */
  readonly tags?: object;
}

/** The services that jobs run on: moto, behind a stand-in for what it lacks. */
export class JobServices {
  readonly calls: Call[] = [];
  /** What has become of a job, by its id. Without an entry, moto's own answer stands. */
  readonly fates = new Map<string, Fate>();
  /** What happens to the next request: its reply is lost, or it gets this error and is not carried out. */
  next: 'lose the reply' | { readonly type: string; readonly message?: string; readonly status?: number } | undefined;
  private readonly tags = new Map<string, object>();
  private readonly queries = new Map<string, string>();
  private readonly server = createServer((incoming, response) => {
    this.serve(incoming, response).catch((error) => response.writeHead(500).end(String(error)));
  });

  constructor(private readonly motoUrl: string) {}

  async open(): Promise<string> {
    return `http://127.0.0.1:${await listen(this.server)}`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url = '', headers } = incoming;
    const body = await text(incoming);
    const path = url.split('?')[0] ?? '';
    const service = /\/([\w-]+)\/aws4_request/.exec(headers.authorization ?? '')?.[1];
    const operation =
      String(headers['x-amz-target'] ?? '')
        .split('.')
        .at(-1) || PATHS.find(([form]) => form.test(`${method} ${path}`))?.[1];
    const input = JSON.parse(body || '{}');
    const call = { action: `${service}:${operation}`, input, path, tags: this.tags.get(input.jobId) };
    this.calls.push(call);
    const { next } = this;
    this.next = undefined;
    const answer = (status: number, reply: string, type?: string | null) =>
      void response
        .writeHead(status, { 'content-type': 'application/json', ...(type && { 'x-amzn-errortype': type }) })
        .end(reply);
    if (typeof next === 'object')
      return answer(next.status ?? 400, JSON.stringify({ message: next.message ?? 'As planned' }), next.type);

    const [cancelled, own] = CANCELS[call.action]?.(call.input) ?? [];
    if (cancelled) {
      this.fates.set(cancelled, 'cancelled');
      return answer(200, JSON.stringify(own));
    }
    // Athena answers a token that it knows with the first query's id. moto ignores the token.
    const known = this.queries.get(call.input.ClientRequestToken);
    if (known) return answer(200, known);
    const kept = ['authorization', 'content-type', 'x-amz-target'].flatMap((name) =>
      headers[name] ? [[name, String(headers[name])]] : [],
    );
    // moto dates each EMR Serverless run at midnight, so the query that filters them by time is left off.
    const reply = await fetch(this.motoUrl + path, {
      method,
      headers: Object.fromEntries(kept),
      body: body || undefined,
    });
    const said = await reply.text();
    if (reply.ok && call.input.ClientRequestToken) this.queries.set(call.input.ClientRequestToken, said);
    if (reply.ok && input.tags) this.tags.set(JSON.parse(said).jobId, input.tags);
    if (next) return void response.destroy();
    const fate = [...this.fates].find(([id]) => (path + body).includes(id))?.[1];
    const setState = STATES[call.action];
    if (!reply.ok || !fate || !setState) return answer(reply.status, said, reply.headers.get('x-amzn-errortype'));
    const changed = JSON.parse(said);
    setState(changed, fate);
    answer(200, JSON.stringify(changed));
  }
}

/** What a call needs, as the Service Authorization Reference gives it. `workGroup` is the one that holds the queries. */
export function needsOfJobCall({ action, input, path, tags = {} }: Call, principal: string, workGroup: string): Need[] {
  const on = (...resources: string[]) => resources.map((resource) => ({ principal, action, resource }));
  switch (action.split(':')[0]) {
    case 'glue':
      return on(arnOf('glue', `job/${input.JobName}`));
    case 'athena':
      return on(arnOf('athena', `workgroup/${input.WorkGroup ?? workGroup}`));
    case 'elasticmapreduce':
      return on(arnOf('elasticmapreduce', `cluster/${input.JobFlowId ?? input.ClusterId}`));
    case 'states':
      // A version or an alias is authorised by the ARN of its machine.
      return on(input.executionArn ?? String(input.stateMachineArn).split(':').slice(0, 7).join(':'));
    case 'emr-serverless': {
      const own = on(arnOf('emr-serverless', path.replace(/\/jobruns$/, '')));
      const context = { 'iam:PassedToService': 'emr-serverless.amazonaws.com' };
      const role = input.executionRoleArn;
      return role ? [...own, { principal, action: 'iam:PassRole', resource: role, context }] : own;
    }
    case 'batch': {
      const tagged = (key: string, tags: object) =>
        Object.fromEntries(Object.entries(tags).map(([name, value]) => [`aws:${key}/${name}`, value]));
      if (action === 'batch:TerminateJob')
        return [
          { principal, action, resource: arnOf('batch', `job/${input.jobId}`), context: tagged('ResourceTag', tags) },
        ];
      if (action !== 'batch:SubmitJob') return on('*');
      const named = on(
        arnOf('batch', `job-queue/${input.jobQueue}`),
        arnOf('batch', `job-definition/${input.jobDefinition}:1`),
        arnOf('batch', 'job/new'),
      );
      const context = { ...tagged('RequestTag', input.tags), 'aws:TagKeys': Object.keys(input.tags) };
      return [...named, ...named.map((need) => ({ ...need, action: 'batch:TagResource', context }))];
    }
    default:
      throw new Error(`Say which resources ${action} needs.`);
  }
}
