import json

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.operators.s3 import (
    S3CopyObjectOperator,
    S3CreateBucketOperator,
    S3CreateObjectOperator,
    S3DeleteObjectsOperator,
    S3ListOperator,
)
from airflow.providers.amazon.aws.operators.sqs import SqsPublishOperator
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.sensors.sqs import SqsSensor
from airflow.sdk import DAG, chain, task

BUCKET = "airflow-orders"
KEY = "in/{{ ds }}.json"

with DAG("orders", params={"queue": ""}):
    listed = S3ListOperator(task_id="list", bucket=BUCKET)

    @task
    def report(keys, ti=None):
        [message] = ti.xcom_pull("receive", key="messages")
        return {"keys": keys, "message": message["Body"], "stored": json.loads(S3Hook().read_key(keys[0], BUCKET))}

    chain(
        S3CreateBucketOperator(task_id="bucket", bucket_name=BUCKET),
        S3CreateObjectOperator(task_id="put", s3_bucket=BUCKET, s3_key=KEY, data='{"day": "{{ ds }}"}'),
        S3KeySensor(task_id="landed", bucket_name=BUCKET, bucket_key=KEY, mode="reschedule"),
        S3CopyObjectOperator(
            task_id="copy",
            source_bucket_key=f"s3://{BUCKET}/{KEY}",
            dest_bucket_key=f"s3://{BUCKET}/done/{{{{ ds }}}}.json",
        ),
        S3DeleteObjectsOperator(task_id="delete", bucket=BUCKET, prefix="in/"),
        listed,
        SqsPublishOperator(task_id="publish", sqs_queue="{{ params.queue }}", message_content="Ready for {{ ds }}"),
        SqsSensor(task_id="receive", sqs_queue="{{ params.queue }}", poke_interval=1),
        report(listed.output),
    )
