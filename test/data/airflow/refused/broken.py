from airflow.sdk import DAG

import not_installed
