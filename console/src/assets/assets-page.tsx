import { Link, useNavigate, useSearch } from '@tanstack/react-router';
import type { AssetSummary } from '../../../lib/client';
import { useClient } from '../data/connection';
import { usePages } from '../data/use-pages';
import { Empty } from '../ui/feedback';
import { SearchBox } from '../ui/forms/search-box';
import { PageHeader } from '../ui/layout';
import { PagedTable } from '../ui/tables/paged-table';
import type { Column } from '../ui/tables/table';
import { Relative } from '../ui/time';
import { AssetPanel } from './asset-panel';

const COLUMNS: Column<AssetSummary>[] = [
  {
    title: 'Asset',
    cell: ({ name }) => (
      <Link className="row-link truncate" from="/lineage" search={(others) => ({ ...others, asset: name })}>
        {name}
      </Link>
    ),
  },
  { title: 'Updates', width: '120px', cell: ({ updates }) => updates.toLocaleString('en') },
  {
    title: 'Last updated',
    width: '160px',
    narrow: '104px',
    cell: ({ updatedAt }) => (updatedAt ? <Relative at={updatedAt} /> : <span className="muted">Never</span>),
  },
];

export function AssetsPage() {
  const client = useClient();
  const { search, asset } = useSearch({ from: '/lineage' });
  const navigate = useNavigate({ from: '/lineage' });
  const pages = usePages(['assets', search], (page) => client.assets({ search, ...page }), { keepPrevious: true });
  const find = (text: string) => navigate({ search: { asset, search: text || undefined }, replace: true });
  return (
    <>
      <PageHeader title="Assets" actions={<SearchBox label="Search assets" value={search ?? ''} onChange={find} />} />
      <div className="split with-calendar">
        <div className="split-main">
          <PagedTable
            label="Assets"
            pages={pages}
            columns={COLUMNS}
            keyOf={({ name }) => name}
            empty={
              <Empty title={search ? 'No asset matches' : 'No assets'}>
                An asset appears when a task <code>reads</code> or <code>writes</code> it, or a DAG starts on it.
              </Empty>
            }
          />
        </div>
        {asset && <AssetPanel key={asset} name={asset} onClose={() => navigate({ search: { search } })} />}
      </div>
    </>
  );
}
