"""Has dbt parse a project and resolve its selection. Nothing here connects to the warehouse."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx
from dbt.compilation import Linker
from dbt.graph import Graph
from dbt_common.events.contextvars import task_contextvars

from .command import BuildTask, build

#: The kinds of node that do something in the warehouse.
RUN = ("model", "seed", "snapshot", "function", "test", "unit_test")


@dataclass
class Project:
    config: Any
    manifest: Any
    graph: Any
    selected: set[str]
    #: The variables as they were during the parse.
    environment: dict[str, str]

    @cached_property
    def nodes(self) -> list[Any]:
        """Those that are selected and all that they depend on, each after its parents."""
        graph = self.graph.graph
        needed = {node for node in self.selected if self.manifest.expect(node).resource_type in RUN}
        for node in reversed(list(networkx.topological_sort(graph))):
            if node in needed:
                needed.update(graph.predecessors(node))
        order = networkx.lexicographical_topological_sort(graph)
        return [self.manifest.expect(node) for node in order if node in needed]

    def hooks(self, kind: str) -> list[Any]:
        return [
            node for node in self.manifest.nodes.values() if node.resource_type == "operation" and kind in node.tags
        ]

    def parents(self, node: Any) -> list[str]:
        return sorted(self.graph.graph.predecessors(node.unique_id))

    @cached_property
    def outline(self) -> dict[str, str]:
        """All that decides which tasks there are and how they are ordered, with a digest for each node."""
        facts = {
            node.unique_id: (node.unique_id in self.selected, node.is_ephemeral_model, self.parents(node))
            for node in self.nodes
        }
        hooks = {hook.unique_id: "" for hook in self.hooks("on-run-end")}
        return {node: _digest(each)[:8] for node, each in facts.items()} | hooks

    @cached_property
    def digest(self) -> str:
        return _digest(sorted(self.outline.items()))[:32]

    @property
    def is_current(self) -> bool:
        """Whether each variable that the parse read still has the value that it had."""
        names = [*self.manifest.env_vars, *self.config.project_env_vars, *self.config.profile_env_vars]
        return all(os.environ.get(name) == self.environment.get(name) for name in names)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


class _Parse(BuildTask):
    def run(self) -> Project:
        linker = Linker()
        linker.link_graph(self.manifest)
        self.graph = Graph(linker.graph)
        with task_contextvars(project_root=self.config.project_root):
            selected = self.get_node_selector().get_selected(self.get_selection_spec())
        return Project(self.config, self.manifest, self.graph, selected, dict(os.environ))

    def interpret_results(self, _: object) -> bool:
        return True


def parse(arguments: list[str], folder: str) -> Project:
    """Parses as `dbt build` would with these arguments. What dbt saves in `folder` speeds up the next parse."""
    project: Project = build(_Parse, [*arguments, "--quiet"], folder)
    return project
