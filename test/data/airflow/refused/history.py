from airflow.utils.session import create_session


def count_runs():
    with create_session() as session:
        return session.execute("select count(*) from dag_run")
