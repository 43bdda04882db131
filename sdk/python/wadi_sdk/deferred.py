"""Work that a node describes and the host does: scans, queries and saves."""

import json
from dataclasses import dataclass


@dataclass(init=False)
class _Place:
    url: str
    options: dict[str, str]

    def __init__(self, url: str, **options: str) -> None:
        """A relative path starts at wadi.toml. docs/files.md lists the options."""
        self.url = url
        self.options = {key: str(value) for key, value in options.items()}


class Scan(_Place):
    """A table to read. The host reads only the columns needed, and only inside the slot's grants."""

    def document(self) -> str:
        return json.dumps({"scan": vars(self)})


class Save(_Place):
    """Where to write the node's one `Relation`, inside the slot's grants."""

    def document(self) -> str:
        return json.dumps({"save": vars(self)})


@dataclass
class Sql:
    """A query over the node's `Relation`s. `$name` is the parameter of that name, as a bound value."""

    query: str

    def document(self) -> str:
        return json.dumps({"sql": vars(self)})


class Relation:
    """A table that the host queries or saves. Its rows never enter the module."""
