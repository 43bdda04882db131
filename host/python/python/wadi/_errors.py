"""An exception for each kind of problem."""

import re
from typing import NamedTuple


class Problem(NamedTuple):
    kind: str
    # With its causes and its hint.
    text: str
    # These say where a node failed.
    slot: str | None = None
    node: str | None = None
    row: int | None = None
    location: str | None = None


class WadiError(Exception):
    """One or more problems. Its class is that of the first."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(problem.text for problem in self.problems)


class GraphError(WadiError):
    """The modules do not fit together: a type clash, a cycle, a duplicate name."""


class RequestError(WadiError):
    """The outputs, inputs or overrides do not fit the graph."""


class ConfigError(WadiError):
    """wadi.toml or another setting is wrong."""


class ModuleError(WadiError):
    """A module could not be built or loaded, or it broke the contract."""


class NodeError(WadiError):
    """A node failed."""


class LimitError(WadiError):
    """A module went past its memory or time limit."""


class DeniedError(WadiError):
    """A module asked for something that it was not granted."""


class DataError(WadiError):
    """A value or a file's contents are not what was wanted."""


class CheckError(WadiError):
    """Values failed a check."""


class StorageError(WadiError):
    """A file, a bucket, a hub or a database could not be read or written."""


class CancelledError(WadiError):
    """The run was stopped."""


_CLASSES = {cls.__name__.removesuffix("Error"): cls for cls in WadiError.__subclasses__()} | {
    "Io": StorageError
}


_KEYWORDS = {"input": "inputs={{{}}}", "override": "overrides={{{}}}", "config": "with_config({{{}}})"}


def _for_python(text: str) -> str:
    """The library's hints name the command's flags."""
    problem, label, hint = text.partition("\n  hint: ")
    hint = re.sub(
        r"--(input|override|config) '?([\w.]+)=(VALUE|\[.*?\])'?",
        lambda flag: _KEYWORDS[flag[1]].format(f'"{flag[2]}": {flag[3]}'),
        hint,
    )
    return problem + label + hint.replace("--from FILE", "`data`")


def of_problems(found: list[tuple[str, str, tuple[str, str, int | None, str] | None]]) -> WadiError:
    problems = [Problem(kind, _for_python(text), *failure or ()) for kind, text, failure in found]
    return _CLASSES[problems[0].kind](problems)


def error(kind: str, text: str) -> WadiError:
    return of_problems([(kind, text, None)])
