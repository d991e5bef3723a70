import { useQuery } from '@tanstack/react-query';
import { ArrowDown, Database, Workflow, Zap } from 'lucide-react';
import { type AssetView, readAsset } from '../../../lib/client';
import { NotedButton } from '../actions/noted-button';
import { useClient, useMay } from '../data/connection';
import { SLOW_MS } from '../data/query-client';
import { Card, CardRow } from '../ui/card';
import { Loaded } from '../ui/feedback';
import { Panel, Section } from '../ui/layout';
import { DagLink, RunLink } from '../ui/links';
import { Time } from '../ui/time';

type Use = AssetView['dags'][number];

export function AssetPanel({ name, onClose }: { name: string; onClose(): void }) {
  const client = useClient();
  const query = useQuery({
    queryKey: ['asset', name],
    queryFn: () => readAsset(client, name),
    refetchInterval: SLOW_MS,
  });
  const started = query.data?.dags.filter(({ startsIt }) => startsIt).map(({ dagId }) => dagId);
  const report = useMay('update_assets') && started && (
    <NotedButton
      look="small"
      Icon={Zap}
      verb="Report an update"
      title={`Report an update of ${name}?`}
      description={started.length > 0 ? `It can start ${started.join(', ')}.` : 'No DAG that you can see starts on it.'}
      act={(sent) => client.updateAsset(name, sent)}
    />
  );
  return (
    <Panel title={name} actions={report} onClose={onClose}>
      <Loaded query={query} what="this asset">
        {({ dags, latest }) => (
          <div className="panel-body">
            <Section title="Lineage">
              <div className="lineage">
                <Uses
                  label="Written by"
                  uses={dags.filter(({ writes }) => writes.length > 0)}
                  noteOf={({ writes }) => `Writes it in ${writes.join(', ')}`}
                  none="No DAG writes it"
                />
                <ArrowDown />
                <strong className="lineage-node tone-active">
                  <Database /> {name}
                </strong>
                <ArrowDown />
                <Uses
                  label="Used by"
                  uses={dags.filter(({ startsIt, reads }) => startsIt || reads.length > 0)}
                  noteOf={({ startsIt, reads }) =>
                    [startsIt && 'Starts on it', reads.length > 0 && `Reads it in ${reads.join(', ')}`]
                      .filter(Boolean)
                      .join(' · ')
                  }
                  none="No DAG reads it or starts on it"
                />
              </div>
            </Section>
            <Card title="Latest updates">
              {latest.length === 0 && <p className="card-row muted">It has not been updated.</p>}
              {latest.map(({ at, dagId, runId, task, by }) => (
                <CardRow key={[at, dagId, runId, task].join()} end={<Time at={at} seconds />}>
                  {dagId && runId ? (
                    <RunLink className="row-link truncate" run={{ dagId, runId }} task={task}>
                      {dagId} · {task}
                    </RunLink>
                  ) : (
                    `Reported${by ? ` by ${by}` : ''}`
                  )}
                </CardRow>
              ))}
            </Card>
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

function Uses({ label, uses, noteOf, none }: { label: string; uses: Use[]; noteOf(use: Use): string; none: string }) {
  if (uses.length === 0) return <p className="muted">{none}</p>;
  return (
    <ul aria-label={label}>
      {uses.map((use) => (
        <li key={use.dagId}>
          <DagLink className="lineage-node" dagId={use.dagId}>
            <Workflow className="muted" />
            <span className="two-lines">
              <strong>{use.dagId}</strong>
              <span className="muted">{noteOf(use)}</span>
            </span>
          </DagLink>
        </li>
      ))}
    </ul>
  );
}
