import { Link, useSearch } from '@tanstack/react-router';
import { usePolled } from '../data/queries';
import { LIST_MS } from '../data/query-client';
import { Loaded } from '../ui/feedback';
import { PageHeader, WHEN_CHOSEN } from '../ui/layout';
import { Activity, Feed } from './feed';
import { Health } from './health';
import { Stale, useStaleRuns } from './stale';

const SPANS = [
  { label: '1 hour', since: '1h', hours: 1 },
  { label: '24 hours', since: undefined, hours: 24 },
  { label: '7 days', since: '7d', hours: 168 },
] as const;

export function HomePage() {
  const { since } = useSearch({ from: '/' });
  const { hours, label } = SPANS.find((span) => span.since === since) ?? SPANS[1];
  const attention = usePolled(['attention', hours], LIST_MS, (client) =>
    client.attention({ since: new Date(Date.now() - hours * 3_600_000).toISOString() }),
  );
  const hasStale = !!useStaleRuns()?.items.length;
  const spans = (
    <nav className="segments" aria-label="Failures within">
      {SPANS.map(({ label, since }) => (
        <Link key={label} to="/" search={{ since }} activeOptions={WHEN_CHOSEN}>
          {label}
        </Link>
      ))}
    </nav>
  );
  return (
    <>
      <PageHeader title="Needs attention" actions={spans} />
      <div className="board">
        <div className="stack">
          <Loaded query={attention} what="what needs attention">
            {(data) => <Feed attention={data} query={attention} span={label} hasStale={hasStale} />}
          </Loaded>
        </div>
        <div className="stack">
          <Health />
          <Stale />
          <Activity />
        </div>
      </div>
    </>
  );
}
