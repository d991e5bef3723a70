import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, type ITable, ProjectionType, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { type ILogGroup, LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { BlockPublicAccess, Bucket, BucketEncryption, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { TABLE_KEYS } from '../../lib/spec/deploy/deployment';
import type { AdoptProps } from './adoption';
import { allow } from './grants';

export interface StorageProps {
  readonly removalPolicy: RemovalPolicy;
  readonly logRetention: RetentionDays;
  readonly adopt?: AdoptProps;
}

const text = (name: string) => ({ name, type: AttributeType.STRING });

/** Everything that an installation remembers. */
export class Storage extends Construct {
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly taskLogs: ILogGroup;
  readonly adoptedTable?: string;
  /** The bucket's name, if a failed first deploy should empty it so that it can be deleted. */
  readonly bucketToRollBack?: string;

  constructor(scope: Construct, id: string, { removalPolicy, logRetention, adopt = {} }: StorageProps) {
    super(scope, id);
    const { tableName, bucketName, logGroupName } = adopt;
    this.table = tableName ? Table.fromTableName(this, 'Table', tableName) : newTable(this, removalPolicy);
    this.bucket = bucketName ? Bucket.fromBucketName(this, 'Bucket', bucketName) : newBucket(this, removalPolicy);
    this.taskLogs = logGroupName
      ? LogGroup.fromLogGroupName(this, 'TaskLogs', logGroupName)
      : new LogGroup(this, 'TaskLogs', { retention: logRetention, removalPolicy });
    this.adoptedTable = tableName;
    if (!bucketName && removalPolicy === RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)
      this.bucketToRollBack = this.bucket.bucketName;
  }

  /** Grants the calls that the store makes, and reading DAG versions. Nothing may scan the table. */
  grantRecords(grantee: IGrantable): void {
    const { tableArn } = this.table;
    allow(grantee, ['dynamodb:GetItem', 'dynamodb:BatchGetItem', 'dynamodb:PutItem', 'dynamodb:DeleteItem'], tableArn);
    allow(grantee, ['dynamodb:Query'], tableArn, `${tableArn}/index/*`);
    allow(grantee, ['s3:GetObject'], this.bucket.arnForObjects('specs/*'));
    // Without it, S3 reports an absent key as a denial.
    allow(grantee, ['s3:ListBucket'], this.bucket.bucketArn);
  }

  grantPut(grantee: IGrantable, folder: 'specs' | 'files' | 'folders'): void {
    allow(grantee, ['s3:PutObject'], this.bucket.arnForObjects(`${folder}/*`));
  }

  /** Outputs that are too large for the table. */
  grantOutputs(grantee: IGrantable, ...verbs: readonly ('Get' | 'Put' | 'Delete')[]): void {
    allow(
      grantee,
      verbs.map((verb) => `s3:${verb}Object`),
      this.bucket.arnForObjects('outputs/*'),
    );
  }

  grantReadTaskLogs(grantee: IGrantable): void {
    allow(grantee, ['logs:GetLogEvents', 'logs:DescribeLogStreams'], this.taskLogs.logGroupArn);
  }
}

function newTable(scope: Construct, removalPolicy: RemovalPolicy): Table {
  const table = new Table(scope, 'Table', {
    partitionKey: text(TABLE_KEYS.table.partition),
    sortKey: text(TABLE_KEYS.table.sort),
    billingMode: BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy,
  });
  table.addGlobalSecondaryIndex({
    indexName: 'byWake',
    partitionKey: text(TABLE_KEYS.byWake.partition),
    sortKey: { name: TABLE_KEYS.byWake.sort, type: AttributeType.NUMBER },
    projectionType: ProjectionType.KEYS_ONLY,
  });
  for (const indexName of ['byParent', 'byState'] as const) {
    table.addGlobalSecondaryIndex({
      indexName,
      partitionKey: text(TABLE_KEYS[indexName].partition),
      sortKey: text(TABLE_KEYS[indexName].sort),
      projectionType: ProjectionType.INCLUDE,
      nonKeyAttributes: ['summary'],
    });
  }
  return table;
}

function newBucket(scope: Construct, removalPolicy: RemovalPolicy): Bucket {
  return new Bucket(scope, 'Bucket', {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    lifecycleRules: [{ prefix: 'files/', expiration: Duration.days(30) }],
    removalPolicy,
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
  });
}
