"""The parts of one `dbt build`, each as a dbt task of its own."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, ClassVar, NoReturn

from dbt import selected_resources
from dbt.graph import GraphQueue
from dbt_common.events.event_manager_client import get_event_manager

from .command import BuildTask, DbtError
from .project import Project


class Part(BuildTask):
    """Builds the given nodes and no others. The graph and the selection are those of the parse."""

    project: ClassVar[Project]
    nodes: ClassVar[list[str]]
    #: The kinds of hook that it runs.
    hooks: ClassVar[tuple[str, ...]]

    def compile_manifest(self) -> None:
        _skip_unshown_lines()
        # The packages would otherwise be read again.
        self.config.dependencies = {**self.project.config.load_dependencies(), self.config.project_name: self.config}
        self.compiler.initialize()
        self.manifest.build_parent_and_child_maps()
        self.graph = self.project.graph

    def get_graph_queue(self) -> Any:
        # What a macro sees as `selected_resources`, from which dbt leaves out the unit tests.
        selected_resources.set_selected_resources(self.project.selected - self.manifest.unit_tests.keys())
        return GraphQueue(self.graph.graph.subgraph(self.nodes).copy(), self.manifest, set(self.nodes))

    def safe_run_hooks(self, adapter: Any, hook_type: str, context: dict[str, Any]) -> Any:
        return super().safe_run_hooks(adapter, hook_type, context) if hook_type in self.hooks else "success"


def _skip_unshown_lines() -> None:
    """dbt formats each debugging line, and scrubs it of secrets, before it finds that nobody wants it."""
    for logger in get_event_manager().loggers:
        if logger.level != "debug":
            logger.filter = lambda event, passes=logger.filter: event.info.level != "debug" and passes(event)


class Nodes(Part):
    def create_schemas(self, *_: Any) -> None:
        """`Start` has made them, and asking again would take a connection."""


class Start(Part):
    """Creates the schemas, which steps would otherwise race to do, and runs the on-run-start hooks."""

    def execute_nodes(self) -> Any:
        return self.node_results


class End(Start):
    """Runs the on-run-end hooks, whose `schemas` are those of the nodes that were built."""

    built: ClassVar[list[str]]

    def before_run(self, *_: Any) -> str:
        return "success"

    def after_run(self, adapter: Any, _: Any) -> None:
        nodes = [self.manifest.nodes[node] for node in self.built if node in self.manifest.nodes]
        super().after_run(adapter, [SimpleNamespace(node=node, status="success", thread_id="") for node in nodes])

    def safe_run_hooks(self, adapter: Any, hook_type: str, context: dict[str, Any]) -> Any:
        return super().safe_run_hooks(adapter, hook_type, {**context, "results": NoResults()})


class NoResults:
    """No process has the results of every node, and a hook must not take that for a run with none."""

    def _refuse(self, *_: Any) -> NoReturn:
        raise DbtError("An on-run-end hook reads `results`, which only each task has. Set hooks: 'eachTask'.")

    __iter__ = __len__ = __getitem__ = __str__ = _refuse
