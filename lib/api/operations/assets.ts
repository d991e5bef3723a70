import * as z from 'zod';
import { AssetSummary, AssetView, PartitionCalendar } from '../../runtime/views/assets';
import { AssetUpdatePreview } from '../../runtime/views/previews';
import { RepairStarted } from '../../runtime/views/repairs';
import { Confirmable, localTime, Noted, PageQuery, pageOf, text } from '../fields';
import { noContent, ok, operation } from '../operation';
import { RepairRequest } from './stale';

// It is not in the path, because names such as s3://bucket/orders have slashes, which gateways decode and merge.
const name = text(300).describe("The asset's name.");

const dates = {
  logicalDate: localTime.optional().describe('The date of the data. By default, `intervalStart`. With no offset, UTC.'),
  intervalStart: localTime.optional().describe('The start of the time that the data covers.'),
  intervalEnd: localTime.optional().describe('The end of that time, which is not part of it.'),
};

export const assetOperations = {
  listAssets: operation({
    summary: 'List assets',
    path: '/assets',
    permission: 'read',
    input: PageQuery.extend({ search: text(300).optional() }),
    output: ok('A page of assets.', pageOf(AssetSummary)),
    client: 'assets',
    handle: ({ runtime, input }) => runtime.assets(input),
  }),

  getLineage: operation({
    summary: "Get an asset's latest updates, and the DAGs that read it, write it or start on it",
    path: '/assets/lineage',
    permission: 'read',
    input: PageQuery.extend({ name }),
    output: ok('The asset, with one page of DAGs.', AssetView),
    handle: ({ runtime, input: { name, ...page } }) => runtime.asset(name, page),
  }),

  getPartitions: operation({
    summary: "Get one page of the calendar of an asset's partitions",
    path: '/assets/partitions',
    permission: 'read',
    input: z.strictObject({
      name,
      date: localTime.optional().describe('A date on the page. By default, that of the latest data.'),
    }),
    output: ok('The page.', PartitionCalendar),
    client: 'partitions',
    handle: ({ runtime, input }) => runtime.partitions(input.name, input),
  }),

  backfillAsset: operation({
    summary: "Write an asset's missing partitions, after the missing partitions that they need",
    description: 'It takes in only the DAGs that the caller may backfill.',
    method: 'post',
    path: '/assets/backfill',
    permission: 'backfill',
    input: RepairRequest.extend({
      name,
      from: localTime.describe(
        "When the first partition starts. With no offset it is read in the calendar's time zone.",
      ),
      to: localTime.describe('When the last one starts. With no time it includes its day.'),
    }),
    output: ok('The runs, and the repair that feeds them in.', RepairStarted),
    handle: ({ runtime, input: { name, ...request }, actor, authority }) =>
      runtime.backfillAsset(name, request, actor, authority.reach('backfill')),
  }),

  previewAssetUpdate: operation({
    summary: 'See which DAGs an update to an asset would start',
    method: 'post',
    path: '/assets/updates/preview',
    permission: 'update_assets',
    input: Noted.extend({ name, ...dates }),
    output: ok('The DAGs that start on it.', AssetUpdatePreview),
    handle: ({ runtime, input }) => runtime.previewAssetUpdate(input.name, input),
  }),

  updateAsset: operation({
    summary: 'Report an update that happened outside Leeward',
    method: 'post',
    path: '/assets/updates',
    permission: 'update_assets',
    input: z.strictObject({ name, ...dates, ...Confirmable.shape }),
    output: noContent('The update is recorded.'),
    handle: ({ runtime, input: { name, ...options }, actor }) => runtime.updateAsset(name, actor, options),
  }),
};
