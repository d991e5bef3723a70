"""Does ahead of the forks what dbt leaves until first use, and each fork would therefore do again."""

from __future__ import annotations

import functools
import gc
import importlib
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import leeward

from . import release

if TYPE_CHECKING:
    from .project import Project


@contextmanager
def lasting() -> Iterator[None]:
    """What is made inside is kept, so the collector would search it in vain, and copy its pages in each fork."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def preload() -> None:
    if fault := release.fault():
        raise leeward.Fail(fault)
    import dbt.mp_context

    # dbt makes only locks from it. With its own choice, they would start a process that outlives the step.
    dbt.mp_context._MP_CONTEXT = multiprocessing.get_context("fork")
    with lasting():
        for name in ("leeward_dbt.step", "dbt_common.clients.agate_helper", "multiprocessing.dummy"):
            importlib.import_module(name)
    from dbt.plugins.manager import PluginManager
    from dbt_common.behavior_flags import BehaviorFlagRendered

    # Each command searches every installed package for plugins, and inspects its own stack for each adapter's flag.
    for owner, name in ((PluginManager, "get_prefixed_modules"), (BehaviorFlagRendered, "_default_source")):
        setattr(owner, name, staticmethod(functools.cache(getattr(owner, name))))


def prepare(project: Project) -> None:
    """Compiles the macros of dbt and its adapter, and those that the nodes call."""
    import sqlparse
    from dbt.adapters.factory import get_relation_class_by_name
    from dbt_common.clients.jinja import template_cache

    # These compile their patterns and their serialisers at first use.
    sqlparse.parse("select 1")
    with suppress(Exception):
        get_relation_class_by_name(project.config.credentials.type).create(identifier="any").incorporate()
        for node in {type(node): node for node in project.nodes}.values():
            node.to_dict(omit_none=True)

    macros = project.manifest.macros
    built_in = ("dbt", f"dbt_{project.config.credentials.type}")
    wanted = {name for name, macro in macros.items() if macro.package_name in built_in}
    wanted.update(name for node in project.nodes for name in getattr(getattr(node, "depends_on", None), "macros", []))
    for name in wanted:
        # The step that calls it reports what is wrong with it.
        with suppress(Exception):
            template_cache.get_node_template(macros[name])
