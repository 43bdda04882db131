"""Runs a source file, and finds its nodes."""

import inspect
import linecache
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import decode_source
from types import ModuleType
from typing import Any

from .._arrow.types import Type
from .._values.types import Unsupported
from ..attributes import ATTRIBUTES, DECLARATIONS, Declaration, merged
from .document import document, split_columns
from .errors import Failure, explain
from .signature import Signature, signature_of


@dataclass(frozen=True)
class Function:
    name: str
    doc: str
    file: str
    line: int
    signature: Signature
    # Those of `schema` and `extract`.
    columns: dict[str, Type]
    attributes: dict[str, Any]


class Source:
    """A file that has been run. A position names the same function in every instance."""

    def __init__(self, file: str, content: bytes) -> None:
        self.file = file
        module = _module(file)
        try:
            self._lines = [line + "\n" for line in decode_source(content).split("\n")]
            # With no time of change, the cache never looks for the file.
            linecache.cache[file] = (len(content), None, self._lines, file)
            exec(compile(content, file, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            raise Failure(explain(error, file)) from None
        own = [
            (self._line(item), name, item)
            for name, item in vars(module).items()
            if not name.startswith("_") and _is_defined_in(item, module)
        ]
        declared = [(each.line, each.name, each) for each in vars(module).get(DECLARATIONS, ())]
        self._entries = sorted([*own, *declared], key=lambda entry: entry[0])

    def describe(self) -> list[tuple[Function, str]]:
        """Each function, with the document of its attributes."""
        functions = map(self.function, range(len(self._entries)))
        return [(each, self._checked(each.name, each.line, document, each.attributes)) for each in functions]

    def function(self, position: int) -> Function:
        """Reading annotations is slow, so a stage asks only for the functions that it calls."""
        line, name, item = self._entries[position]
        if isinstance(item, Declaration):
            nothing = Signature([], {}, "table", None, tuple)
            return Function(name, "", self.file, line, nothing, {}, item.attributes)
        function: Function = self._checked(name, line, self._function, name, line, item)
        return function

    def _function(self, name: str, line: int, function: Callable[..., Any]) -> Function:
        signature = signature_of(function)
        attributes, columns = split_columns(getattr(function, ATTRIBUTES, {}))
        if columns and signature.form not in ("table", "deferred"):
            raise Unsupported("only a table's columns take types in `schema` and `extract`")
        attributes = merged(attributes, signature.attributes())
        doc = inspect.cleandoc(function.__doc__ or "")
        return Function(name, doc, self.file, line, signature, columns, attributes)

    def _checked(self, name: str, line: int, read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(*arguments)
        except Exception as error:
            reason = error if isinstance(error, Unsupported) else explain(error, self.file)
            raise Failure(f"`{name}` at {self.file}:{line} is not a valid node: {reason}") from None

    def _line(self, function: Any) -> int:
        """That of the `def`, where Python gives that of the first decorator."""
        first: int = inspect.unwrap(function).__code__.co_firstlineno
        if "".join(self._lines[first - 1 : first]).lstrip().startswith("@"):
            for line in range(first, len(self._lines)):
                if self._lines[line].lstrip().startswith(("def ", "async def ")):
                    return line + 1
        return first


def _module(file: str) -> ModuleType:
    """Pickle and dataclasses find a class by its module's name, so it must be one that is free."""
    name = file.replace("\\", "/").rpartition("/")[2].partition(".")[0]
    while name in sys.modules or name in sys.stdlib_module_names:
        name += "_"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    return module


def _is_defined_in(item: object, module: ModuleType) -> bool:
    if not callable(item) or isinstance(item, type):
        return False
    inner = inspect.unwrap(item)
    return inspect.isfunction(inner) and inner.__globals__ is vars(module)
