"""A cluster policy that both Airflow and Leeward apply, so that `example_sensors` takes seconds and not an hour.

It also keeps the example from depending on the day and the hour at which it is run.
"""

from datetime import datetime, timedelta, timezone


def task_policy(task):
    if task.dag_id != "example_sensors":
        return
    task.poke_interval = 1
    if task.task_id.startswith("timeout_after_second_date_in_the_future"):
        task.target_datetime = datetime.now(timezone.utc) + timedelta(seconds=15)
    if task.task_id == "week_day_sensor_failing_on_timeout":
        task._week_day_num = set()
