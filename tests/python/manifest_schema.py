"""Holds each wadi.toml of the examples and the docs to a JSON schema, and prints how many there were."""

import json
import re
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

MISTAKES = [
    "output = []",
    "limits.x.memory = 5",
    "profile.a.grants.x.raed = []",
    "grants.x.http = { headers = {} }",
    "nodes.x.check.range.least = 0",
    "nodes.x.bind.y = { nod = 'z' }",
    "nodes.x.load = { format = 'csv' }",
    "mount.eu.of = 1",
]


def as_json(text: str) -> object:
    return json.loads(json.dumps(tomllib.loads(text), default=str))


def main(schema: Path, root: Path) -> None:
    Draft7Validator.check_schema(json.loads(schema.read_text()))
    validator = Draft7Validator(json.loads(schema.read_text()))
    # Data tests have a format of their own.
    pages = [page for page in root.glob("docs/**/*.md") if page.name != "testing.md"]
    texts = [path.read_text() for path in root.glob("examples/*/wadi.toml")]
    texts += [
        text for page in pages for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    for text in texts:
        validator.validate(as_json(text))
    for mistake in MISTAKES:
        assert not validator.is_valid(as_json(mistake)), mistake
    print(len(texts))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
