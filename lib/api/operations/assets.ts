import * as z from 'zod';
import { AssetSummary, AssetView } from '../../runtime/views/assets';
import { AssetUpdatePreview } from '../../runtime/views/previews';
import { Confirmable, localTime, Noted, PageQuery, pageOf, text } from '../fields';
import { noContent, ok, operation } from '../operation';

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
