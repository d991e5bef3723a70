"""Describes one DAG."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from airflow.sdk import DAG, Param, TaskGroup
from airflow.sdk.definitions._internal.types import is_arg_set
from airflow.sdk.definitions.taskgroup import MappedTaskGroup
from jsonschema import Draft202012Validator

from .arguments import check_arguments
from .expressions import is_exact, milliseconds
from .findings import Findings, Place, present
from .needs import names_earlier_runs
from .other_runs import check_other_runs
from .own_code import Module
from .schedule import describe_schedule
from .source import template_tags
from .task import describe_map, describe_task, owner_of

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class Code(NamedTuple):
    """What the DAGs of one file share."""

    modules: list[Module]
    places: dict[int, Place | None]
    #: False if the file may give other values when a task loads it again.
    is_fixed: bool
    needs: dict[str, Any]


def describe_dag(dag: Any, folder: Path, in_file: Findings, code: Code) -> dict[str, Any]:
    modules, places, is_fixed, needs = code
    findings = in_file.at(places.get(id(dag)))
    check_arguments(DAG, lambda name: getattr(dag, name, None), findings, dag_display_name=dag.dag_id)
    if dag.edge_info:
        findings.differ("The labels of its edges are not shown.")
    for searched in dag.template_searchpath or []:
        if not Path(os.path.abspath(searched)).is_relative_to(folder) or not os.path.isdir(searched):
            findings.differ(
                f"Its template_searchpath has {searched}, which is no part of the folder. "
                "Put that path in the image, or name one in the folder, from Path(__file__).parent."
            )
    owners = Counter(filter(None, map(owner_of, dag.tasks)))
    in_templates = any(names_earlier_runs(tag) for task in dag.tasks for tag in template_tags(task))
    return present(
        id=dag.dag_id,
        place=vars(findings.place),
        description=dag.description,
        docs=dag.doc_md,
        owner=max(owners, key=owners.__getitem__, default=None),
        tags=sorted(dag.tags),
        **describe_schedule(dag, dag.timetable, findings),
        params=_params_schema(dag, findings),
        typedParams=[name for name in dag.params if dag.params.get_param(name).schema],
        needs={
            **needs,
            "earlierXComs": needs["earlierXComs"] or in_templates,
            "xcomsByRunId": check_other_runs(dag, modules, places, findings),
        },
        startPaused=dag.is_paused_upon_creation,
        maxActiveRuns=dag.max_active_runs,
        maxActiveTasksPerRun=dag.max_active_tasks,
        timeoutMs=milliseconds(dag.dagrun_timeout),
        hasCallbacks=bool(dag.on_success_callback or dag.on_failure_callback),
        groups=[_describe_group(group, findings) for group in dag.task_group_dict.values()],
        tasks=[describe_task(task, findings.at(places.get(id(task)), task.task_id), is_fixed) for task in dag.tasks],
        findings=findings.all,
    )


def _describe_group(group: Any, findings: Findings) -> dict[str, Any]:
    check_arguments(TaskGroup, lambda name: getattr(group, name, None), findings.at(None, group.group_id))
    is_mapped = isinstance(group, MappedTaskGroup)
    return present(
        id=group.group_id,
        group=group.parent_group.group_id,
        prefixIds=group.prefix_group_id,
        size=describe_map(group._expand_input, findings.at(None, group.group_id)) if is_mapped else None,
    )


def _params_schema(dag: Any, findings: Findings) -> dict[str, Any]:
    """The object is open, because Airflow takes any `conf`."""
    properties, required = {}, []
    for name in dag.params:
        param = dag.params.get_param(name)
        check_arguments(Param, vars(param).get, findings)
        schema = present(description=param.description or param.schema.get("description_md"))
        schema.update({key: value for key, value in param.schema.items() if is_exact(value)})
        if not is_arg_set(param.value) or not Draft202012Validator(param.schema).is_valid(param.value):
            required.append(name)
        # The task's own Airflow fills in a default that is left out here.
        elif is_exact(param.value):
            schema["default"] = param.value
        # Airflow's own form goes by the type of the default, and its API takes any.
        if not schema.keys() & {"type", "anyOf", "oneOf", "enum", "const"}:
            schema.update(present(inputType=_JSON_TYPES.get(type(param.value))))
        properties[name] = schema
    return {"type": "object", "properties": properties, "required": required}
