import type { IWorkGroupRef } from 'aws-cdk-lib/aws-athena';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { ValueError } from '../../lib/spec/errors';
import type { JobDefinition } from '../dag/tasks/job-task';
import type { Input } from '../dag/values/references';
import { allow } from '../installation/grants';
import { knownOnly, text, wrong } from '../synthesis/checks';
import { referencesIn } from '../synthesis/markers';
import { checked, nameOf, resourceArn, type Shipped, shaped, shippedFunction } from './shipped';

const MAX_SQL = 262_144;
const READ_CATALOG = ['GetDatabase', 'GetTable', 'GetTables', 'GetPartition', 'GetPartitions', 'BatchGetPartition'];
const WRITE_RESULTS = ['s3:PutObject', 's3:GetObject', 's3:AbortMultipartUpload', 's3:ListMultipartUploadParts'];

export interface AthenaQueryOptions {
  /** One statement, with a `?` for each parameter. It cannot hold a reference. */
  readonly sql: string;
  /** Each is bound as a value of its own type. For a date, pass text and write `CAST(? AS DATE)`. */
  readonly parameters?: readonly Input<string | number | boolean | null>[];
  /**
   * Where tables with no database in their names are. The task may read its catalog, but not yet its data.
   * @default - none
   */
  readonly database?: string;
  /**
   * Where Athena writes its results. The task may write there.
   * @default - the workgroup's own location, which you grant
   */
  readonly results?: { readonly bucket: IBucket; readonly prefix?: string };
}

type Query = Shipped<{ id: string; outputLocation: string | null }>;

/** An Athena query. It runs with the task's permissions, so grant the task its data: `bucket.grantRead(task)`. */
export function athenaQuery(workGroup: string | IWorkGroupRef, options: AthenaQueryOptions): JobDefinition<Query> {
  return (dag) => {
    if (!referencesIn(options?.sql).next().done)
      throw new ValueError(
        'sql holds a reference, whose value Athena would read as SQL. Write ? there, and put the reference in parameters.',
      );
    const { results, ...input } = checked(options, ['sql', 'database', 'results'], ['parameters']);
    if (!text('sql', input.sql, MAX_SQL).trim()) throw wrong('sql', input.sql, 'a statement');
    shaped('parameters', input.parameters, 'a list');
    const name = nameOf('the workgroup', workGroup, (made) => made.workGroupRef?.workGroupName);
    // What is granted to one query must not reach those of another workgroup.
    const called = shippedFunction<Query>(dag, 'athena', name);
    const actions = ['athena:StartQueryExecution', 'athena:GetQueryExecution', 'athena:StopQueryExecution'];
    allow(called, actions, resourceArn(dag, 'athena', 'workgroup/', name));
    if (input.database !== undefined) {
      const database = nameOf('database', input.database, () => undefined);
      const catalog = ['catalog', `database/${database}`, `table/${database}/*`];
      allow(
        called,
        READ_CATALOG.map((action) => `glue:${action}`),
        ...catalog.map((each) => resourceArn(dag, 'glue', each, '')),
      );
    }
    const rate = { service: 'athena', perSecond: 5 };
    if (results === undefined) return { function: called, input: { ...input, workGroup: name }, rate };
    knownOnly(results, ['bucket', 'prefix']);
    const { bucket, prefix = '' } = results;
    if (typeof bucket?.bucketArn !== 'string') throw wrong('results.bucket', bucket, 'a Bucket');
    const folder = text('results.prefix', prefix, 900).replace(/([^/])$/, '$1/');
    allow(called, ['s3:GetBucketLocation', 's3:ListBucket', 's3:ListBucketMultipartUploads'], bucket.bucketArn);
    allow(called, WRITE_RESULTS, bucket.arnForObjects(`${folder}*`));
    bucket.encryptionKey?.grantEncryptDecrypt(called);
    return {
      function: called,
      input: { ...input, workGroup: name, outputLocation: `s3://${bucket.bucketName}/${folder}` },
      rate,
    };
  };
}
