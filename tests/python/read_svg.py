"""Prints as JSON what is in the picture that is named."""

import itertools
import json
import sys
from xml.etree import ElementTree


def texts(group: ElementTree.Element) -> list[str]:
    return [text.text or "" for text in group.findall("{*}text")]


def overlap(a: dict[str, float], b: dict[str, float]) -> bool:
    sides = (("x", "width"), ("y", "height"))
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in sides)


if __name__ == "__main__":
    root = ElementTree.parse(sys.argv[1]).getroot()
    assert not root.findall(".//{*}script")
    nodes, boxes = {}, []
    for group in root.findall(".//{*}g[@class='node']"):
        shape = group.findall("{*}rect")[0].attrib
        boxes.append({key: float(shape[key]) for key in ("x", "y", "width", "height")})
        nodes[texts(group)[0]] = {
            **shape,
            **boxes[-1],
            "text": texts(group),
            "title": group.findtext("{*}title"),
        }
    found = {
        "nodes": nodes,
        "overlaps": sum(overlap(a, b) for a, b in itertools.combinations(boxes, 2)),
        "edges": len(root.findall(".//{*}path[@class='edge']")),
        "clusters": [texts(group)[0] for group in root.findall(".//{*}g[@class='cluster']")],
        "legend": texts(root.findall(".//{*}g[@class='legend']")[0]),
    }
    json.dump(found, sys.stdout)
