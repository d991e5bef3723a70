from airflow.sdk import dag, task, task_group
from airflow.sdk.exceptions import AirflowSkipException
from results import save


@task
def given(value):
    return value


@task
def echo(x=None, y=None):
    return repr([x, y])


def shout(text):
    return text.upper()


@dag
def map_sources():
    numbers = given.override(task_id="numbers")([1, 2, 3])
    letters = given.override(task_id="letters")(["a", "b"])
    maps = {
        "zipped": echo.override(task_id="zipped").expand(x=numbers.zip(letters)),
        "joined": echo.override(task_id="joined").expand(x=letters.concat(numbers)),
        "changed": echo.override(task_id="changed").expand(x=letters.map(shout)),
        "entries": echo.override(task_id="entries").expand(x=given.override(task_id="table")({"z": 1, "a": 2})),
        "keywords": echo.override(task_id="keywords").expand_kwargs(
            given.override(task_id="rows")([{"x": 1}, {"y": 2}])
        ),
    }

    @task
    def collect(maps):
        save("maps", {name: list(sequence) for name, sequence in maps.items()})

    collect(maps)


@dag
def map_gaps():
    @task
    def sieve(n):
        if n == 1:
            raise AirflowSkipException
        return None if n == 3 else n * 10

    @task(trigger_rule="none_failed")
    def read(kept, ti=None):
        indexed = [kept[0], kept[-1], kept[1:], kept[::-1]]
        pulled = [ti.xcom_pull("sieve"), ti.xcom_pull("sieve", map_indexes=[0, 1, 4]), ti.xcom_pull("sieve", map_indexes=2)]
        save("read", [len(kept), list(kept), indexed, pulled])

    kept = sieve.expand(n=[0, 1, 2, 3, 4, 5])
    read(kept)
    echo.override(task_id="again", trigger_rule="none_failed").expand(x=kept)
    given.override(task_id="after_nothing")(echo.override(task_id="nothing").expand(x=given([])))


@dag
def map_failures():
    @task
    def check(n):
        if n == 1:
            raise ValueError("One item fails.")
        return n

    @task_group
    def each(n):
        given(check(n))

    each.expand(n=given.override(task_id="items")([0, 1, 2]))
    echo.expand(x=given.override(task_id="unmappable")("text"))


map_sources()
map_gaps()
map_failures()
