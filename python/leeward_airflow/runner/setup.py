"""Readies Airflow once, so that each fork starts its task at once."""

from __future__ import annotations

import importlib

from airflow.sdk._shared.observability.metrics import stats
from airflow.sdk.configuration import conf, ensure_secrets_loaded
from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.secrets import DEFAULT_SECRETS_SEARCH_PATH_WORKERS
from airflow.sdk.execution_time.supervisor import block_orm_access
from airflow.sdk.listener import get_listener_manager
from airflow.sdk.observability.metrics import stats_utils
from airflow.sdk.plugins_manager import integrate_macros_plugins

from . import logs

# Airflow imports these only when a task needs them, and nearly every task does.
COMMON_MODULES = (
    "leeward_airflow.runner.task",
    "airflow.providers.standard.decorators.python",
    "airflow.sdk.definitions.asset.metadata",
    "airflow.sdk.definitions.decorators",
    "airflow.version",
    "encodings.idna",
    "jinja2.ext",
)


def prepare_airflow() -> None:
    logs.configure()
    for name in COMMON_MODULES:
        importlib.import_module(name)
    block_orm_access()
    # Only Airflow's own pages show these, and making them is a fifth of a short task's cost.
    task_runner._serialize_rendered_fields = lambda _task: {}
    stats.initialize(
        factory=stats_utils.get_stats_factory(), export_legacy_names=conf.getboolean("metrics", "legacy_names_on")
    )
    get_listener_manager()
    integrate_macros_plugins()
    ensure_secrets_loaded(default_backends=DEFAULT_SECRETS_SEARCH_PATH_WORKERS)
