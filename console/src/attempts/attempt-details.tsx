import type { ReactNode } from 'react';
import type { AttemptView, RunView } from '../../../lib/client';
import { Question } from '../actions/question';
import { Cost } from '../cost/cost';
import { costOf, foundContainerUp } from '../cost/prices';
import { Code, JsonCode } from '../ui/code';
import { Callout } from '../ui/feedback';
import { formatCommand, formatTick, inWords } from '../ui/format';
import { Facts, Section } from '../ui/layout';
import { STATES, StateIcon } from '../ui/state';
import { Output } from '../ui/tasks/output';
import { Duration, Time } from '../ui/time';
import { Log } from './log';
import { SinceSuccess } from './since-success';

interface Props {
  run: RunView;
  attempt: AttemptView;
  /** Shown in place of the attempt's own message, when that is not the whole story. */
  instead?: ReactNode;
}

/** In the order that someone on call needs it: the cause, the log, and then what was run. */
export function AttemptDetails({ run, attempt, instead }: Props) {
  const { dagId, runId } = run;
  const { instance, tryNumber, state, cause, container, question } = attempt;
  const billable = { ...attempt, ...container, isFunction: attempt.function !== undefined };
  const dollars = costOf(billable);
  const cost = dollars > 0 && <Cost of={[billable]} dollars={dollars} />;
  return (
    <>
      {instead ?? (
        <Callout tone={STATES[state].tone} icon={<StateIcon state={state} />}>
          {attempt.message ?? `It is ${STATES[state].label.toLowerCase()}.`}
        </Callout>
      )}
      {question && <Question run={run} attempt={attempt} question={question} />}
      <Facts
        of={{
          Cause: cause && cause !== 'exited' && state !== 'success' && inWords(cause),
          'Exit code': attempt.exitCode,
          Job: attempt.job?.id && <JobLink {...attempt.job} />,
          Started: attempt.startedAt && <Time at={attempt.startedAt} seconds />,
          Duration: attempt.startedAt && <Duration from={attempt.startedAt} to={attempt.endedAt} />,
          'Warm container': attempt.agent && foundContainerUp(billable) && (
            <>
              Launched <Time at={attempt.agent.launchedAt} seconds />
            </>
          ),
          'Retry at': attempt.retryAt && <Time at={attempt.retryAt} seconds />,
        }}
      />
      {attempt.hasLog && <Log attempt={{ dagId, runId, instance, tryNumber }} />}
      {(state === 'failed' || state === 'up_for_retry') && !question && !run.removed?.includes(instance) && (
        <SinceSuccess run={run} instance={instance} />
      )}
      {(attempt.output !== undefined || attempt.outputLeftOut) && (
        <Section title="Output">
          <Output label="Output" run={run} instance={instance} of={attempt} />
        </Section>
      )}
      {attempt.job && <Input input={attempt.job.input} />}
      {attempt.function && <FunctionDetails call={attempt.function} cost={cost} />}
      {container && <ContainerDetails container={container} cost={cost} />}
    </>
  );
}

function JobLink({ id, link }: NonNullable<AttemptView['job']>) {
  if (!link?.startsWith('https://')) return <code>{id}</code>;
  return (
    <a href={link} target="_blank" rel="noreferrer">
      {id}
    </a>
  );
}

function Input({ input }: { input: unknown }) {
  return (
    <Section title="Input">
      {input === undefined ? (
        <p className="muted">It has none, or it is too large to show.</p>
      ) : (
        <JsonCode label="Input" value={input} />
      )}
    </Section>
  );
}

function FunctionDetails({ call, cost }: { call: NonNullable<AttemptView['function']>; cost: ReactNode }) {
  const { name, input, timeoutMs } = call;
  return (
    <>
      <Input input={input} />
      <Section title="Function">
        <Facts list of={{ Name: <code>{name}</code>, Timeout: formatTick(timeoutMs), Cost: cost }} />
      </Section>
    </>
  );
}

function ContainerDetails({ container, cost }: { container: NonNullable<AttemptView['container']>; cost: ReactNode }) {
  const { command, shell, python } = container;
  const variables = Object.entries(container.environment);
  return (
    <>
      <Section title={python ? 'Python function' : shell ? 'Shell script' : 'Command'}>
        {python ? (
          <>
            <Code label="Function">{python.function}</Code>
            {python.arguments === undefined ? (
              <p className="muted">Its arguments are too large to show.</p>
            ) : (
              <JsonCode label="Arguments" value={python.arguments} />
            )}
          </>
        ) : command.length === 0 ? (
          <p className="muted">The image's own command.</p>
        ) : (
          <Code label="Command">{shell ? (command.at(-1) ?? '') : formatCommand(command)}</Code>
        )}
        {variables.length > 0 && (
          <details>
            <summary>Environment ({variables.length})</summary>
            <Code label="Environment">
              {variables.map(([name, value]) => `${name}=${formatCommand([value])}`).join('\n')}
            </Code>
          </details>
        )}
      </Section>
      <Section title="Container">
        <Facts
          list
          of={{
            Image: <code>{container.image}</code>,
            Digest: container.imageDigest && <code>{container.imageDigest}</code>,
            Size: `${container.cpu / 1024} vCPU, ${container.memoryMiB.toLocaleString('en')} MiB${container.spot ? ', Spot' : ''}`,
            Cost: cost,
          }}
        />
      </Section>
    </>
  );
}
