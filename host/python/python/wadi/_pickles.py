"""Python objects as opaque values.

Unpickling runs code, and any module can claim to return this type. So only a signed pickle is opened.
"""

import hmac
import os
import pickle
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import error

TYPE = "opaque<python>"
# An opaque value is CBOR. This starts a byte string whose length takes eight bytes.
_BYTE_STRING = b"\x5b"
_SIGNATURE = slice(9, 41)


@cache
def own_key() -> bytes:
    """It outlives the process, so that cached results and bundles can be opened."""
    if given := os.environ.get("WADI_PICKLE_KEY"):
        return given.encode()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "wadi"
    path = folder / "pickle-key"
    if not path.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as draft, suppress(FileExistsError):
            draft.write(secrets.token_hex().encode())
            os.link(draft.name, path)
    return path.read_bytes().strip()


class Pickles(NamedTuple):
    key: bytes

    def seal(self, value: object) -> bytes:
        body = pickle.dumps(value)
        signed = hmac.digest(self.key, body, "sha256") + body
        return _BYTE_STRING + len(signed).to_bytes(8) + signed

    def open(self, sealed: bytes) -> Any:
        body = sealed[_SIGNATURE.stop :]
        if not hmac.compare_digest(sealed[_SIGNATURE], hmac.digest(self.key, body, "sha256")):
            raise error(
                "Denied",
                "a Python object was not made by a trusted function with this key, so it is not unpickled\n"
                "  hint: set WADI_PICKLE_KEY to what ~/.config/wadi/pickle-key holds where it was made",
            )
        return pickle.loads(body)
