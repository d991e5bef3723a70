"""The file that both Airflow and Leeward run. Each task takes a value from those before it, and returns one."""

import os

from airflow.sdk import DAG, task


@task
def add_one(number):
    return number + 1


@task
def total(numbers, expected):
    if sum(numbers) != expected:
        raise ValueError(f"The tasks' values come to {sum(numbers)}, and should come to {expected}.")


def add_chain(length):
    number = 0
    for _ in range(length - 1):
        number = add_one(number)
    total([number], length - 1)


with DAG("three"):
    add_chain(3)

with DAG("chain"):
    add_chain(int(os.environ["BENCH_CHAIN"]))

with DAG("fan"):
    first = add_one(0)
    width = int(os.environ["BENCH_FAN"])
    total([add_one(first) for _ in range(width)], 2 * width)
