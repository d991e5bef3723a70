"""Airflow's values as Leeward's expressions, for what is decided with no container. See `lib/spec/values`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sized
from datetime import datetime, timedelta
from functools import reduce
from typing import Any

from airflow.sdk import timezone
from airflow.sdk.definitions._internal.expandinput import DictOfListsExpandInput
from airflow.sdk.definitions._internal.types import is_arg_set
from airflow.sdk.definitions.xcom_arg import ConcatXComArg, MapXComArg, PlainXComArg, ZipXComArg

Expression = dict[str, Any]

_TAG = re.compile(r"\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_TIMES = {
    "logical_date": "logicalDate",
    "dag_run.logical_date": "logicalDate",
    "ts": "logicalDate",
    "data_interval_start": "intervalStart",
    "data_interval_end": "intervalEnd",
}


class UntranslatableError(Exception):
    """Only Airflow's own code could work this value out."""


def literal(value: Any) -> Expression:
    return {"op": "value", "value": value}


def call(function: str, *args: Expression) -> Expression:
    return {"op": "call", "fn": function, "args": list(args)}


def run_field(name: str) -> Expression:
    return {"op": "run", "field": name}


def milliseconds(duration: timedelta | float | None) -> int | None:
    if duration is None:
        return None
    return round(1000 * (duration.total_seconds() if isinstance(duration, timedelta) else duration))


def is_template(value: object) -> bool:
    return isinstance(value, str) and re.search(r"\{[{%#]", value) is not None


def is_exact(value: object) -> bool:
    """Whether JavaScript's JSON holds it unchanged."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_exact(inner) for key, inner in value.items())
    if isinstance(value, (list, tuple)):
        return all(is_exact(inner) for inner in value)
    if isinstance(value, (int, float)):
        return abs(value) < 2**53 and math.isfinite(value)
    return value is None or isinstance(value, str)


def value_of(value: object, task: Any) -> Expression:
    """JSON, with the simplest templates in it."""
    if isinstance(value, dict):
        return call("object", *(part for key in value for part in (literal(str(key)), value_of(value[key], task))))
    if isinstance(value, (list, tuple)):
        return call("list", *(value_of(inner, task) for inner in value))
    _check_syntax(value, task)
    is_native = task.dag.render_template_as_native_obj or getattr(task, "render_template_as_native_obj", None)
    if isinstance(value, str) and is_template(value) and not is_native:
        parts = _TAG.split(value)
        if not any(is_template(text) for text in parts[::2]):
            return call("text", *(_name_in(part, task) if at % 2 else literal(part) for at, part in enumerate(parts)))
    if is_exact(value) and not is_template(value):
        return literal(value)
    raise UntranslatableError(repr(value)[:80])


def _check_syntax(value: object, task: Any) -> None:
    """A DAG may give Jinja other delimiters, or change what it prints."""
    if isinstance(value, str) and task.dag.jinja_environment_kwargs:
        raise UntranslatableError(repr(value)[:80])


def _name_in(name: str, task: Any) -> Expression:
    dag = task.dag
    kind, _, key = re.sub(r"\[['\"](\w+)['\"]\]$", r".\1", name).rpartition(".")
    if name in ("run_id", "dag_run.run_id"):
        return run_field("id")
    if name == "dag.dag_id":
        return literal(dag.dag_id)
    # Airflow's ds is the date in UTC, and Leeward's is the date in the DAG's zone.
    if name in ("ds", "ds_nodash") and schedule_zone(dag) == "UTC":
        return run_field("ds" if name == "ds" else "dsNodash")
    if kind == "var.value":
        return {"op": "variable", "key": key}
    # Python and JSON write other types differently, as in True and true.
    default = dag.params.get_param(key).value if kind == "params" and key in dag.params else None
    # The task's own `params` would come before the DAG's.
    if type(default) in (str, int) and (key not in task.params or task.params.get_param(key).value == default):
        return {"op": "field", "of": {"op": "params"}, "path": [key]}
    raise UntranslatableError(f"{{{{ {name} }}}}")


def time_of(value: object, task: Any) -> Expression:
    _check_syntax(value, task)
    if isinstance(value, datetime):
        return literal(timezone.coerce_datetime(value).isoformat(timespec="milliseconds"))
    if isinstance(value, str) and not is_template(value):
        return time_of(timezone.parse(value), task)
    tag = _TAG.fullmatch(value) if isinstance(value, str) else None
    name = tag[1].removesuffix(".isoformat()") if tag else None
    if name in _TIMES:
        return run_field(_TIMES[name])
    if name == "ds":
        return call("text", _name_in(name, task), literal("T00:00:00Z"))
    raise UntranslatableError(json.dumps(str(value)[:80]))


def zone_name(zone: Any) -> str:
    name = str(getattr(zone, "name", zone))
    return "UTC" if name in ("+00:00", "Etc/UTC", "utc") else name


def schedule_zone(dag: Any) -> str:
    """The zone of the DAG in Leeward. A cron's timetable may have one of its own."""
    timetable = getattr(dag.timetable, "timetable", dag.timetable)
    cron = (setting(timetable, "timetables") or [timetable])[0]
    return zone_name(setting(cron, "timezone") or dag.timezone)


def setting(timetable: Any, name: str) -> Any:
    """The classes in `airflow.timetables` keep privately what those in `airflow.sdk` show."""
    return getattr(timetable, name, getattr(timetable, f"_{name}", None))


def size_of(expand_input: Any) -> Expression:
    """How many items a map has. Each item's step looks up its own arguments."""
    values = expand_input.value
    if not isinstance(expand_input, DictOfListsExpandInput):
        return _length_of(values)
    return _fold("multiply", list(values.values())) if values else literal(1)


def _fold(function: str, values: list[Any]) -> Expression:
    return reduce(lambda left, right: call(function, left, right), map(_length_of, values))


def _length_of(value: object) -> Expression:
    if isinstance(value, MapXComArg):
        return _length_of(value.arg)
    if isinstance(value, ZipXComArg):
        return _fold("max" if is_arg_set(value.fillvalue) else "min", list(value.args))
    if isinstance(value, ConcatXComArg):
        return _fold("add", list(value.args))
    if isinstance(value, PlainXComArg):
        source = value.operator
        if source.get_closest_mapped_task_group():
            raise UntranslatableError(f'"{source.task_id}", which is in a mapped group')
        output = {"op": "output", "task": source.task_id}
        if source.is_mapped:
            return call("countWith", output, literal("value"))
        return {"op": "field", "of": output, "path": ["length"]}
    if isinstance(value, Sized):
        return literal(len(value))
    raise UntranslatableError(f"a {type(value).__name__}")
