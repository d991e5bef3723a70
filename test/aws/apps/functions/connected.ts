export const handler = () => new URL(process.env.AIRFLOW_CONN_DB ?? '').host;
