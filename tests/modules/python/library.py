"""Uses the standard library, much of which imports more only when it is called."""

import base64
import calendar
import collections
import configparser
import copy
import csv
import dataclasses
import difflib
import email.utils
import enum
import fnmatch
import functools
import gzip
import hashlib
import hmac
import html
import io
import ipaddress
import json
import logging
import os
import pathlib
import pickle
import pprint
import random
import re
import shlex
import statistics
import string
import sys
import textwrap
import time
import tomllib
import unicodedata
import urllib.parse
import uuid
import warnings
import zipfile
import zlib
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from xml.etree import ElementTree


class _Colour(enum.StrEnum):
    RED = enum.auto()


@dataclasses.dataclass(frozen=True, slots=True, order=True)
class _Pair:
    a: int


def _zipped() -> bytes:
    with zipfile.ZipFile(io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", "b")
        return archive.read("a")


def _gzipped() -> bytes:
    with gzip.open(packed := io.BytesIO(), "wb") as file:
        file.write(b"a")
    return gzip.decompress(packed.getvalue())


def _logged() -> str:
    return logging.Formatter("%(asctime)s %(message)s").format(logging.makeLogRecord({"msg": "a"}))


def _seeded() -> float:
    random.seed(1)
    drawn = random.random()
    random.seed()
    return drawn


def _configured() -> str:
    parser = configparser.ConfigParser()
    parser.read_string("[a]\nb = c")
    return parser["a"]["b"]


def _warned() -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.warn("careful", stacklevel=1)
    return len(caught)


_USES: dict[str, Callable[[], object]] = {
    "base64": lambda: base64.b64encode(b"a") == b"YQ==" and base64.b85decode(base64.b85encode(b"a")),
    "calendar": lambda: calendar.month_name[1] == "January" and calendar.monthrange(2024, 2)[1] == 29,
    "collections": lambda: collections.Counter("aab").most_common(1) == [("a", 2)],
    "configparser": lambda: _configured() == "c",
    "copy": lambda: copy.deepcopy(_Pair(1)) == _Pair(1),
    "csv": lambda: next(csv.reader(['a,"b,c"']))[1] == "b,c" and csv.Sniffer().sniff("a;b\n1;2\n"),
    "dataclasses": lambda: dataclasses.asdict(_Pair(1)) == {"a": 1},
    "datetime": lambda: datetime.strptime("31 Jan 2024", "%d %b %Y").strftime("%A") == "Wednesday",
    "datetime.timestamp": lambda: datetime.fromtimestamp(86400, UTC).date() == date(1970, 1, 2),
    "decimal": lambda: f"{Decimal(2).sqrt():,.3f}" == "1.414",
    "difflib": lambda: difflib.get_close_matches("appel", ["apple"]) == ["apple"],
    "email.utils": lambda: email.utils.parseaddr("A <a@example.com>")[1] == "a@example.com",
    "encodings": lambda: all("a".encode(name) for name in ("cp1252", "utf-16", "shift_jis", "gbk", "idna")),
    "enum": lambda: _Colour("red") is _Colour.RED,
    "fnmatch": lambda: fnmatch.fnmatch("a.csv", "*.csv"),
    "fractions": lambda: Fraction("1/3") * 3 == 1,
    "functools": lambda: functools.singledispatch(str)(1) == "1",
    "gzip": lambda: gzip.decompress(gzip.compress(b"a")) == _gzipped() and zlib.crc32(b"a") == 3904355907,
    "hashlib": lambda: all(hashlib.new(name).digest() for name in ("md5", "sha1", "sha3_256", "blake2b")),
    "hashlib.sha256": lambda: hashlib.sha256(b"abc").hexdigest().startswith("ba7816bf"),
    "hmac": lambda: len(hmac.digest(b"key", b"a", "sha256")) == 32,
    "html": lambda: html.unescape("&eacute;") == "é",
    "int": lambda: (10**20_000) // (10**9_000) == 10**11_000 and int("1" * 4000),
    "ipaddress": lambda: ipaddress.ip_address("192.0.2.1") in ipaddress.ip_network("192.0.2.0/24"),
    "json": lambda: json.loads(json.dumps({"a": [1.5]}, indent=1)) == {"a": [1.5]},
    "logging": lambda: _logged() == "1970-01-01 00:00:00,000 a",
    "pathlib": lambda: pathlib.PurePosixPath("a/b.csv").suffix == ".csv",
    "pickle": lambda: pickle.loads(pickle.dumps(_Pair(1))) == _Pair(1),
    "pprint": lambda: pprint.pformat([_Pair(1)] * 20),
    "random": lambda: random.Random(1).random() == 0.13436424411240122 and random.Random("a").gauss(),
    "random.copy": lambda: copy.deepcopy(random.Random(1)).random() == 0.13436424411240122,
    "random.seed": lambda: _seeded() == 0.13436424411240122,
    "re": lambda: re.sub(r"(?i)\N{LATIN SMALL LETTER E WITH ACUTE}(\w)", r"\1", "Éa") == "a",
    "shlex": lambda: shlex.split("a 'b c'") == ["a", "b c"] and shlex.quote("a b") == "'a b'",
    "statistics": lambda: statistics.stdev([1, 3, 5]) == 2 and statistics.NormalDist().inv_cdf(0.5) == 0,
    "string": lambda: string.Template("$a").substitute(a=1) == "1",
    "textwrap": lambda: textwrap.wrap("a b", 1) == ["a", "b"],
    "tomllib": lambda: tomllib.loads("a = 2024-01-31") == {"a": date(2024, 1, 31)},
    "unicodedata": lambda: unicodedata.normalize("NFD", "é") == "e\N{COMBINING ACUTE ACCENT}",
    "urllib.parse": lambda: urllib.parse.parse_qs(urllib.parse.urlsplit("//é/?a=%20").query) == {"a": [" "]},
    "uuid": lambda: uuid.uuid5(uuid.NAMESPACE_DNS, "example.com").version == 5,
    "warnings": lambda: _warned() == 1,
    "xml": lambda: ElementTree.fromstring("<a><b>c</b></a>").findtext(".//b") == "c",
    "zipfile": lambda: _zipped() == b"b",
}


def _fault(use: Callable[[], object]) -> str | None:
    try:
        return None if use() else "a wrong result"
    except Exception as error:
        return repr(error)


def faults() -> list[str]:
    """Empty if all is well."""
    return [f"{name}: {fault}" for name, use in _USES.items() if (fault := _fault(use))]


def surroundings() -> list[str]:
    """Empty if the build left nothing behind."""
    return [*os.environ, *sys.path]


def now() -> float:
    """Refused: it does not declare the clock."""
    return time.time()


def drawn() -> str:
    """Refused: it does not declare entropy."""
    return f"{random.random()} {uuid.uuid4()}"
