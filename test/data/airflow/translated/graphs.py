from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Param, TaskGroup, task, task_group


def work(task_id, **options):
    return BashOperator(task_id=task_id, bash_command="true", **options)


@task
def numbers():
    return [1, 2]


@task
def use(x=None, y=None):
    return x


with DAG("ids"):
    with TaskGroup("outer"):
        first = work("first.part")
        with TaskGroup("plain", prefix_group_id=False):
            second = work("second")

    @task_group(prefix_group_id=False)
    def each(n):
        use.override(task_id="item")(n)

    first >> work("between") >> second >> each.expand(n=[1, 2])

with DAG("choices", on_failure_callback=print, dagrun_timeout=timedelta(hours=1)):

    @task.branch
    def pick():
        return "left"

    @task.short_circuit
    def gate():
        return False

    pick() >> [work("left"), work("right")] >> EmptyOperator(task_id="meet", trigger_rule="none_failed")
    gate() >> work("near") >> work("far", trigger_rule="all_done") >> work("tidy").as_teardown() >> work("last")

with DAG("maps"):
    a, b = numbers.override(task_id="a")(), numbers.override(task_id="b")()
    product = use.override(task_id="product").expand(x=a, y=["p", "q"])
    use.override(task_id="zipped").expand(x=a.zip(b))
    use.override(task_id="filled").expand(x=a.zip(b, fillvalue=0))
    use.override(task_id="joined").expand(x=a.concat(b).map(str))
    use.override(task_id="keywords").expand_kwargs([{"x": 1}, {"x": 2}, {"x": 3}])
    use.override(task_id="again", max_active_tis_per_dag=1).expand(x=product)

with DAG("endings"):
    work("absorbed") >> work("clean_up", trigger_rule="all_done")
    work("needed") >> work("end")
    create = work("create").as_setup()
    create >> work("use") >> work("destroy").as_teardown(setups=create)

with DAG(
    "options",
    description="Every option.",
    doc_md="# Options",
    tags=["b", "a"],
    default_args={"owner": "data", "retries": 1},
    dagrun_timeout=timedelta(hours=1),
    max_active_runs=2,
    params={"shop": "north", "size": Param(5, type="integer", minimum=1, description="Rows."), "id": 2**60},
):
    work("plain", pool="warehouse", pool_slots=2, execution_timeout=timedelta(minutes=5), doc_md="Loads.") >> work(
        "later", retry_exponential_backoff=3.0, retry_delay=timedelta(seconds=10), priority_weight=5
    )
    work("doubling", retry_exponential_backoff=True, owner="finance")
