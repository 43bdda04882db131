"""The standard library that a module can import.

An instance has no files, so it has only the modules that were imported while the interpreter was built.
"""

import encodings
import gc
import importlib.machinery
import linecache
import os
import pkgutil
import sys
from typing import NoReturn

OFFERED = """
    __future__ abc array ast base64 binascii bisect calendar cmath codecs collections collections.abc
    colorsys configparser contextlib copy csv dataclasses datetime decimal difflib email.utils enum fnmatch
    fractions functools graphlib gzip hashlib heapq hmac html html.parser inspect io ipaddress itertools
    json keyword logging math numbers operator os.path pathlib pickle pprint random re shlex statistics
    string string.templatelib struct sys textwrap time tomllib traceback types typing unicodedata
    urllib.parse uuid warnings xml.etree.ElementTree zipfile zlib
"""

# What those import only when a function needs it.
_NEEDED_LATER = """
    _pylong _strptime _suggestions annotationlib codeop copyreg encodings.idna locale pyexpat re._casefix
    stringprep tokenize xml.parsers.expat
"""

# These are for Windows, or need a library that the interpreter lacks.
_NO_ENCODINGS = {"mbcs", "oem", "bz2_codec", "_win_cp_codecs"}


class _Refusal:
    """Takes the place of the finder that looks in folders."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> NoReturn:
        raise ModuleNotFoundError(
            f"no module named {name!r}: a Python module can import only `wadi_sdk` and "
            "the part of the standard library that docs/python.md lists",
            name=name,
        )


def seal() -> None:
    """Imports all that is offered, and forgets the folders and the environment of the build."""
    codecs = {each.name for each in pkgutil.iter_modules(encodings.__path__)} - _NO_ENCODINGS
    for name in [
        *OFFERED.split(),
        *_NEEDED_LATER.split(),
        *(f"encodings.{codec}" for codec in sorted(codecs)),
    ]:
        importlib.import_module(name)
    sys.meta_path[:] = [importlib.machinery.BuiltinImporter, importlib.machinery.FrozenImporter, _Refusal]
    for module in list(sys.modules.values()):
        # An ImportError shows this. The build mounts each folder under one name at the root.
        if (spec := getattr(module, "__spec__", None)) and spec.has_location:
            module.__file__ = spec.origin = spec.origin.split("/", 2)[-1]
    sys.path.clear()
    sys.path_importer_cache.clear()
    linecache.clearcache()
    os.environ.clear()
    # A collection would otherwise write to each of these objects, and so copy every page of a new instance.
    gc.collect()
    gc.freeze()
