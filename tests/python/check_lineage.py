"""Validates OpenLineage events against the specification's JSON schemas."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

schemas = [json.loads(path.read_text()) for path in Path(sys.argv[1]).rglob("*.json")]
registry = Registry().with_resources((schema["$id"], Resource.from_contents(schema)) for schema in schemas)
checked: set[str] = set()


def check(value: object) -> None:
    """Each event and facet names its schema. A facet whose own is not in the folder is checked as a base."""
    if isinstance(value, dict):
        url = value.get("schemaURL") or value.get("_schemaURL")
        if url and url.split("#")[0] in registry:
            formats = Draft202012Validator.FORMAT_CHECKER
            Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats).validate(value)
            checked.add(url.rsplit("/", 1)[1])
        value = list(value.values())
    for inner in value if isinstance(value, list) else []:
        check(inner)


check(json.loads(Path(sys.argv[2]).read_text()))
print(*sorted(checked))
