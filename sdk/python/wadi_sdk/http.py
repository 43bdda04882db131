"""HTTP requests, which a node describes and the host sends."""

import json
from copy import copy
from dataclasses import dataclass
from typing import Any, Self


class Http:
    """A request for one row. The node's value is the `Response`. Each method gives a new request."""

    def __init__(self, method: str, url: str) -> None:
        self._parts: dict[str, Any] = {"method": method, "url": url, "query": [], "headers": {}, "accept": []}

    @classmethod
    def get(cls, url: str) -> Self:
        return cls("GET", url)

    @classmethod
    def post(cls, url: str) -> Self:
        return cls("POST", url)

    def query(self, name: str, value: object) -> Self:
        """Adds a parameter to the URL. The host escapes it, so any text stays text."""
        text = json.dumps(value) if isinstance(value, bool) else str(value)
        return self._with(query=[*self._parts["query"], [name, text]])

    def header(self, name: str, value: str) -> Self:
        return self._with(headers=self._parts["headers"] | {name.lower(): value})

    def body(self, text: str) -> Self:
        return self._with(body=text)

    def json(self, value: object) -> Self:
        return self.header("content-type", "application/json").body(json.dumps(value, allow_nan=False))

    def accept(self, status: int) -> Self:
        """Takes this status for an answer. Any other outside 200 to 299 fails the node."""
        return self._with(accept=[*self._parts["accept"], status])

    def document(self) -> str:
        return json.dumps(self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Http) and self._parts == other._parts

    def __repr__(self) -> str:
        return f"Http({self._parts})"

    def _with(self, **parts: object) -> Self:
        changed = copy(self)
        changed._parts = self._parts | parts
        return changed


@dataclass(frozen=True)
class Response:
    """The value of a node that returns an `Http`."""

    status: int
    body: str

    def json(self) -> Any:
        return json.loads(self.body)
