from airflow.sdk import DAG, Variable

DAG(Variable.get("shop"))
