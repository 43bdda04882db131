"""Questions about the graph, and pictures of it."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from . import _native

Output = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Variable:
    """A node, as `wadi ls --format json` has it."""

    name: str
    kind: str
    type: str
    columns: dict[str, str]
    module: str | None
    sandboxed: bool
    location: str | None
    dependencies: list[str]
    definition: str | None
    tags: dict[str, list[str]]
    checks: list[str]
    doc: str

    @property
    def is_external_input(self) -> bool:
        """Hamilton's name for a node that the caller or the config supplies."""
        return self.kind in ("input", "config")


class Look(TypedDict, total=False):
    orient: Literal["LR", "TB", "RL", "BT"]
    show_legend: bool
    show_schema: bool
    hide_inputs: bool
    clusters: bool


class Picture:
    """Jupyter draws it."""

    def __init__(self, driver: _native.Driver, question: dict[str, Any]) -> None:
        self._driver, self._question = driver, json.dumps({"show_legend": True, **question})
        # A misspelt name is an error now, not when the picture is shown.
        self.render("dot")

    def render(self, format: str = "svg") -> str:
        """As "svg", "dot" or "mermaid"."""
        return self._driver.picture(self._question, format)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The extension picks the format."""
        Path(path).write_text(self.render(Path(path).suffix[1:]), encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.render()


def names(nodes: str | Iterable[str | Variable]) -> list[str]:
    return (
        [nodes]
        if isinstance(nodes, str)
        else [node.name if isinstance(node, Variable) else node for node in nodes]
    )


class Lineage(ABC):
    """In place of a node's name, `tag:KEY` or `tag:KEY=VALUE` stands for all that have the tag."""

    @property
    @abstractmethod
    def _own(self) -> _native.Driver: ...

    def _select(self, **question: Any) -> list[Variable]:
        return [Variable(**node) for node in json.loads(self._own.nodes(json.dumps(question)))]

    def _draw(self, path: Output, look: Look, **question: Any) -> Picture:
        picture = Picture(self._own, {**question, **look})
        if path is not None:
            picture.save(path)
        return picture

    def list_available_variables(
        self, *, tag_filter: Mapping[str, str | list[str] | None] | None = None
    ) -> list[Variable]:
        """With a filter, those that have each key: with any of its values, or for None with any at all."""
        wanted = (tag_filter or {}).items()
        return self._select(
            tags=[key if own is None else f"{key}={','.join(names(own))}" for key, own in wanted]
        )

    def what_is_upstream_of(self, *nodes: str) -> list[Variable]:
        return self._select(upstream_of=nodes)

    def what_is_downstream_of(self, *nodes: str) -> list[Variable]:
        return self._select(downstream_of=nodes)

    def what_is_the_path_between(self, upstream: str, downstream: str) -> list[Variable]:
        return self._select(between=(upstream, downstream))

    def display_all_functions(self, output_file_path: Output = None, **look: Unpack[Look]) -> Picture:
        return self._draw(output_file_path, look)

    def display_upstream_of(
        self, *nodes: str, output_file_path: Output = None, **look: Unpack[Look]
    ) -> Picture:
        return self._draw(output_file_path, look, upstream_of=nodes)

    def display_downstream_of(
        self, *nodes: str, output_file_path: Output = None, **look: Unpack[Look]
    ) -> Picture:
        return self._draw(output_file_path, look, downstream_of=nodes)

    def visualize_path_between(
        self, upstream: str, downstream: str, output_file_path: Output = None, **look: Unpack[Look]
    ) -> Picture:
        return self._draw(output_file_path, look, between=(upstream, downstream))

    def visualize_execution(
        self,
        outputs: Iterable[str | Variable],
        output_file_path: Output = None,
        *,
        inputs: object = None,
        overrides: Iterable[str] = (),
        **look: Unpack[Look],
    ) -> Picture:
        """What a run of these needs. No input has to be given."""
        return self._draw(output_file_path, look, outputs=names(outputs), overrides=list(overrides))

    def _repr_svg_(self) -> str:
        return self.display_all_functions().render()
