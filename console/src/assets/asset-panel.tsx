import { Zap } from 'lucide-react';
import { readAsset } from '../../../lib/client';
import { useClient, useMay } from '../data/connection';
import { usePolled } from '../data/queries';
import { SLOW_MS } from '../data/query-client';
import { Card, CardRow } from '../ui/card';
import { Loaded } from '../ui/feedback';
import { DialogButton } from '../ui/forms/dialog-button';
import { Panel, Section } from '../ui/layout';
import { RunLink } from '../ui/links';
import { Time } from '../ui/time';
import { Calendar, usePartitions } from './calendar';
import { Lineage } from './lineage';
import { ReportDialog } from './report-dialog';

export function AssetPanel({ name, onClose }: { name: string; onClose(): void }) {
  const client = useClient();
  const query = usePolled(['asset', name], SLOW_MS, () => readAsset(client, name));
  const partitions = usePartitions(name);
  const report = useMay('update_assets') && query.data && (
    <DialogButton label="Report an update" Icon={Zap} look="small">
      {(close) => <ReportDialog name={name} onClose={close} />}
    </DialogButton>
  );
  return (
    <Panel title={name} actions={report} onClose={onClose}>
      <Loaded query={query} what="this asset">
        {({ dags, latest }) => (
          <div className="panel-body">
            <Calendar {...partitions} />
            <Section title="Lineage">
              <Lineage name={name} dags={dags} />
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
