"""Arrow's types, as an IPC schema spells them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

Metadata = tuple[tuple[str, str], ...]


class Kind(IntEnum):
    """The cases of `Type` in Arrow's Schema.fbs that a module can meet."""

    NULL = 1
    INT = 2
    FLOAT = 3
    BINARY = 4
    UTF8 = 5
    BOOL = 6
    DECIMAL = 7
    DATE = 8
    TIME = 9
    TIMESTAMP = 10
    INTERVAL = 11
    LIST = 12
    STRUCT = 13
    FIXED_BINARY = 15
    FIXED_LIST = 16
    MAP = 17
    DURATION = 18
    LIST_VIEW = 25


# A kind's details in the order of Schema.fbs: the name, `struct` format ("s" for text) and default of each.
DETAILS: dict[Kind, tuple[tuple[str, str, Any], ...]] = {
    Kind.INT: (("bits", "i", 0), ("signed", "?", False)),
    Kind.FLOAT: (("precision", "h", 0),),
    Kind.DECIMAL: (("precision", "i", 0), ("scale", "i", 0), ("bits", "i", 128)),
    Kind.DATE: (("unit", "h", 1),),
    Kind.TIME: (("unit", "h", 1), ("bits", "i", 32)),
    Kind.TIMESTAMP: (("unit", "h", 0), ("zone", "s", "")),
    Kind.INTERVAL: (("unit", "h", 0),),
    Kind.FIXED_BINARY: (("size", "i", 0),),
    Kind.FIXED_LIST: (("size", "i", 0),),
    Kind.MAP: (("sorted", "?", False),),
    Kind.DURATION: (("unit", "h", 1),),
}


@dataclass(frozen=True, slots=True)
class Type:
    """An Arrow type, and the form that its values have in Python."""

    kind: Kind
    fields: tuple["Field", ...] = ()
    bits: int = 0
    signed: bool = False
    precision: int = 0
    scale: int = 0
    unit: int = 0
    zone: str = ""
    size: int = 0
    sorted: bool = False
    # Whether a value may be None.
    optional: bool = False
    # The class of a record, or `dict` for a list of keys and values.
    python: Any = None

    @property
    def element(self) -> "Type":
        return self.fields[0].type

    @property
    def width(self) -> int:
        """Bytes in one value, if that is fixed."""
        match self.kind:
            case Kind.FLOAT:
                return 2 << self.precision
            case Kind.DATE | Kind.INTERVAL:
                return 4 << self.unit
            case Kind.TIMESTAMP | Kind.DURATION:
                return 8
            case Kind.FIXED_BINARY:
                return self.size
        return self.bits // 8

    @property
    def format(self) -> Any:
        """The `struct` format of the number that holds one value."""
        if self.kind is Kind.FLOAT:
            return "efd"[self.precision]
        signed = {1: "b", 2: "h", 4: "i", 8: "q"}[self.width]
        return signed.upper() if self.kind is Kind.INT and not self.signed else signed


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: Type
    nullable: bool = True
    metadata: Metadata = ()
