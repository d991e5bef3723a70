import { App, Stack } from 'aws-cdk-lib';
import { Orchestrator } from 'leeward';
import { smokeTest } from 'leeward/testing';
import { test } from 'vitest';
import { CatViews } from './cat-views/cat-views';
import { LateParcels } from './late-parcels/late-parcels';
import { OrdersReview } from './orders-review/orders-review';
import { ShopVisits } from './shop-visits/shop-visits';

const stack = new Stack(new App(), 'Test');
const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
new CatViews(stack, 'CatViews', { orchestrator });
new LateParcels(stack, 'LateParcels', { orchestrator });
new OrdersReview(stack, 'OrdersReview', { orchestrator });
new ShopVisits(stack, 'ShopVisits', { orchestrator });

test('every DAG runs', () => smokeTest(stack));
