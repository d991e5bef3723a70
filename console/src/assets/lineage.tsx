import { useQuery } from '@tanstack/react-query';
import { Link } from '@tanstack/react-router';
import { ArrowDown, Database, Workflow } from 'lucide-react';
import { Fragment } from 'react';
import type { AssetView } from '../../../lib/client';
import { useClient } from '../data/connection';
import { Loaded } from '../ui/feedback';
import { DagLink } from '../ui/links';
import { type Layer, trace } from './trace';

export function Lineage({ name, dags }: Pick<AssetView, 'name' | 'dags'>) {
  const client = useClient();
  const from = { name, dags };
  // Only a deploy changes it, and it takes many requests, so it is not polled.
  const query = useQuery({
    queryKey: ['lineage', from],
    queryFn: () => Promise.all([trace(client, from, 'upstream'), trace(client, from, 'downstream')]),
  });
  return (
    <Loaded query={query} what="its lineage">
      {([upstream, downstream]) => (
        <div className="lineage">
          {upstream.more && <p className="muted">More may lie upstream. Open an asset to follow it.</p>}
          {upstream.layers.length === 0 && <p className="muted">No DAG writes it</p>}
          {upstream.layers
            .map((layer, at) => (
              <Fragment key={`${layer.kind} ${layer.nodes[0]?.name}`}>
                <Nodes label={at === 0 ? 'Written by' : `Upstream, step ${at + 1}`} layer={layer} />
                <ArrowDown />
              </Fragment>
            ))
            .reverse()}
          <strong className="lineage-node tone-active">
            <Database /> {name}
          </strong>
          {downstream.layers.map((layer, at) => (
            <Fragment key={`${layer.kind} ${layer.nodes[0]?.name}`}>
              <ArrowDown />
              <Nodes label={at === 0 ? 'Used by' : `Downstream, step ${at + 1}`} layer={layer} />
            </Fragment>
          ))}
          {downstream.layers.length === 0 && <p className="muted">No DAG reads it or starts on it</p>}
          {downstream.more && <p className="muted">More may lie downstream. Open an asset to follow it.</p>}
        </div>
      )}
    </Loaded>
  );
}

function Nodes({ label, layer: { kind, nodes } }: { label: string; layer: Layer }) {
  return (
    <ul aria-label={label}>
      {nodes.map(({ name, note }) => {
        const words = (
          <span className="two-lines">
            <strong>{name}</strong>
            <span className="muted">{note}</span>
          </span>
        );
        return (
          <li key={name}>
            {kind === 'dag' ? (
              <DagLink className="lineage-node" dagId={name}>
                <Workflow className="muted" /> {words}
              </DagLink>
            ) : (
              <Link className="lineage-node" from="/lineage" search={(others) => ({ ...others, asset: name })}>
                <Database className="muted" /> {words}
              </Link>
            )}
          </li>
        );
      })}
    </ul>
  );
}
