import { deflateRawSync, inflateRawSync } from 'node:zlib';

/**
 * Text that most records share, which deflate can refer to without storing it. It keeps an ordinary run or attempt
 * within the one kilobyte of a write unit. Stored items refer to these exact bytes by their distance
 * from the end, so text may be added at the start, and nothing else may change.
 */
export const DICTIONARY = Buffer.from(
  [
    '"tries":1,"inFlight":true},1]],"strings":[["","]]},"state":"running","sequence":1,"createdAt":1,',
    '"phase":"launching","phase":"running","phase":"ended","createdAt":1,"retryState":{"retries":0,"faults":0,',
    '"launch":{"request":{"runner":"container","token":"","execution":{"handle":"arn:aws:ecs:',
    '"states":{"palette":[[{"state":"none","outbox":[{"id":"","effect":{"do":"send","envelope":{"to":{"kind":"',
    '"}}}},{"id":"","effect":{"do":"publish","hasWaiters":false},"outbox":[]}{"format":2,"address":{"kind":"',
    '{"format":1,"address":{"kind":"dag","id":"","source":"","versions":[{"version":"","at":1}],"tags":[],',
    '"timezone":"UTC","schedule":{"recurrence":{"kind":"cron","expressions":["0 * * * *"]},"mode":"trigger",',
    '"catchup":false},"maxActiveRuns":16,"scheduledSince":1,"deadlineCursor":1,"recentRuns":[],"cursor":1,',
    '"nextRunAt":1,"lastSlotRun":"manual__","triggeredBy":"","error":"","failedInstance":"","state":"failed",',
    '"record":{"holders":[{"place":"","hasLine":false},"message":{"type":"create","run":{"type":"granted",',
    '{"type":"release","place":"{"type":"request","waiter":{"to":{"kind":"pool","id":{"scope":"dagRuns","name":"',
    '"message":{"type":"runChanged","run":{"runId":"","type":"Run State Change","logicalDate":"","ancestry":["',
    '{"format":1,"address":{"kind":"run","id":{"dagId":""},"record":{"runAfter":1,"logicalDate":1,"intervalStart":1,',
    '"intervalEnd":1,"type":"scheduled","version":""},"params":{"value":{}},"cells":{"palette":[[{"state":"none",',
    '"tries":0},0],[{"state":"success","tries":1},1],[{"state":"queued","tries":1,"live":true},1]],"lanes":[["","',
    '"]]},"state":"running","phase":1,"createdAt":1,"claims":{"wanted":[{"pool":{"scope":"dagRuns","name":""},',
    '"waiter":{"place":"4000000/10","holder":{"kind":"run","id":{"dagId":""}},"slots":1}}],"held":1},"startedAt":1,',
    '"endedAt":1,"expireAt":1,"letter":{"to":{"kind":"attempt","message":{"type":"start","retrying":false}}}}]}',
    '{"format":1,"address":{"kind":"attempt","id":{"dagId":"","runId":"scheduled__20T00:00:00+00:00","instance":"',
    '","tryNumber":1}},"record":{"id":{"dagId":"","tryNumber":1},"createdAt":1,"tally":{"retries":0,"faults":0,',
    '"since":1},"version":"","container":{"request":{"token":"","shell":false,"command":["","environment":{',
    '"LEEWARD_DAG_ID":"","LEEWARD_RUN_ID":"","LEEWARD_INSTANCE":"","LEEWARD_TRY_NUMBER":"1","LEEWARD_TASK_ID":"',
    '","LEEWARD_MAP_INDEX":"","LEEWARD_DS":"","LEEWARD_LOGICAL_DATE":":00:00.000Z","LEEWARD_INTERVAL_START":"',
    '","LEEWARD_INTERVAL_END":"","AIRFLOW_CTX_DAG_ID":"","AIRFLOW_CTX_DAG_RUN_ID":"","AIRFLOW_CTX_TASK_ID":"',
    '","AIRFLOW_CTX_TRY_NUMBER":"1","AIRFLOW_CTX_LOGICAL_DATE":"","AIRFLOW_CTX_DAG_OWNER":"","LEEWARD_OUTPUT":',
    '"leeward-output-"},"files":[],"size":{"cpu":256,"memoryMiB":512},"spot":false,"hasOutput":false},',
    '"place":"4000000/10","calls":1,"calledAt":1},"lookAt":1,"handle":"arn:aws:ecs:us-east-1:task/-LeewardCluster',
    '","launchedAt":1,"startedAt":1,"imageDigest":"sha256:","exit":{"cause":"exited","exitCode":0,"at":1}},',
    '"ending":{"outcome":"success","cause":"exited","message":"It exited with code 0.","at":1},"output":{}},',
    '"owed":[{"id":"","duty":{"do":"tell","letter":{"to":{"kind":"run","id":{"dagId":""}},"message":{"type":"ended",',
    '"instance":"","tryNumber":1,"outcome":"success","due":false}}}},{"id":"","duty":{"do":"publish",',
    '"type":"Task State Change","detail":{"dagId":"","tryNumber":1,"state":"success","cause":"exited"},"owed":[]}',
  ].join(''),
);

/** Small buffers, since zlib allocates them afresh for each call and most bodies are small. */
const OPTIONS = { dictionary: DICTIONARY, chunkSize: 4_000 };
/** Most of the time for a small body goes to clearing zlib's tables. These are smaller, and pack about as well. */
const SMALL = { ...OPTIONS, windowBits: 13, memLevel: 5 };
const SMALL_REACH = 7_900;
/** A task writes its agent's notes, and one item could otherwise unpack to more than a scheduler's memory. */
const UNPACKING = { ...OPTIONS, maxOutputLength: 64 * 1024 * 1024 };

/** A write is charged on its size, and a large run's states compress to almost nothing. */
export function packBody(body: unknown): Uint8Array {
  return packText(JSON.stringify(body));
}

export function unpackBody(bytes: Uint8Array): unknown {
  return JSON.parse(unpackText(bytes));
}

export function packText(json: string): Buffer {
  const bytes = Buffer.from(json);
  return deflateRawSync(bytes, DICTIONARY.length + bytes.length <= SMALL_REACH ? SMALL : OPTIONS);
}

export function unpackText(bytes: Uint8Array): string {
  return inflateRawSync(bytes, UNPACKING).toString();
}
