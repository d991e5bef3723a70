import logging

from airflow.sdk import BaseHook, Variable, dag, task


@dag
def logs():
    @task
    def speak():
        print("Printed.")
        logging.getLogger("sales").warning("Logged %s.", "once")
        logging.info("::endgroup::")
        return {"rows": 3}

    @task
    def fail():
        raise ValueError("No rows for today.")

    @task
    def unknown_connection():
        BaseHook.get_connection("crm")

    @task
    def too_large():
        return "x" * 5_000_000

    speak(), fail(), unknown_connection(), too_large()


@dag
def secrets():
    # Leeward has not been told that these are secrets, as it would not be of those in a secrets backend.
    @task
    def leak_in_the_log():
        password = BaseHook.get_connection("warehouse").password
        print("Printed", password)
        logging.info("Logged %s", password)

    @task
    def leak_in_an_error():
        raise PermissionError(f"Refused {Variable.get('api_token')}.")

    # It has been told of this one.
    @task
    def leak_in_an_xcom(ti=None):
        ti.xcom_push("login", {"password": BaseHook.get_connection("shop").password})

    leak_in_the_log(), leak_in_an_error(), leak_in_an_xcom()


logs()
secrets()
