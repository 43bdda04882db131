"""How a fault reads to the module's author."""

import linecache
import traceback
from itertools import groupby

# The host cuts a message at 4,096 bytes. A message cut here keeps its end, which says the most.
_LONGEST_HEADLINE = 1000
_LONGEST_TRACEBACK = 2900


class Failure(Exception):
    """A fault, with all that there is to say of it."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.row = row


def explain(error: BaseException, file: str) -> str:
    """The exception, and then a traceback of the frames that are in `file`."""
    lines = _frames(error, file)
    seen = {id(error)}
    cause = _cause(error)
    while cause and id(cause) not in seen and (frames := _frames(cause, file)):
        seen.add(id(cause))
        lines = [*frames, _headline(cause), "", "That led to:", *lines]
        cause = _cause(cause)
    text = "\n".join(lines).encode(errors="backslashreplace")
    if len(text) > _LONGEST_TRACEBACK:
        text = b"  ...\n" + text[-_LONGEST_TRACEBACK:].partition(b"\n")[2]
    return _headline(error) + (f"\nTraceback (most recent call last):\n{text.decode()}" if text else "")


def _cause(error: BaseException) -> BaseException | None:
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _headline(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        text = f"{type(error).__name__}: {error.msg}"
    else:
        # This form has Python's "Did you mean", and the exception's notes.
        summary = traceback.TracebackException.from_exception(error, limit=0, compact=True)
        text = "".join(summary.format_exception_only()).rstrip()
    encoded = text.encode(errors="backslashreplace")
    return encoded[:_LONGEST_HEADLINE].decode(errors="ignore") + "..." * (len(encoded) > _LONGEST_HEADLINE)


def _frames(error: BaseException, file: str) -> list[str]:
    places = [
        (line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == file
    ]
    lines = []
    for (line, function), repeats in groupby(places):
        lines += [f'  File "{file}", line {line}, in {function}', f"    {_line(file, line).strip()}"]
        if more := len(list(repeats)) - 1:
            lines.append(f"  [repeated {more} more times]")
    if isinstance(error, SyntaxError) and error.filename == file and error.lineno:
        text = _line(file, error.lineno)
        column = (error.offset or 1) - 1 - (len(text) - len(text.lstrip()))
        lines += [f'  File "{file}", line {error.lineno}', f"    {text.strip()}", f"    {' ' * column}^"]
    return lines


def _line(file: str, line: int) -> str:
    return linecache.getline(file, line)[:200]
