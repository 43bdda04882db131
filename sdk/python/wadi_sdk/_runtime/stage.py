"""Runs a stage's steps over its slots."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any, NamedTuple

from .._arrow import ipc
from .._values.errors import BadValue
from .arguments import Slot
from .call import call
from .errors import Failure, explain
from .folding import Running, States, merge
from .source import Source

Stream = list[bytes]
# The slot of a table, or one for each column.
Port = int | list[int]


class Action(Enum):
    CALL = 0
    UPDATE = 1
    UPDATE_GROUPS = 2
    MERGE = 3


class Step(NamedTuple):
    action: Action
    function: int
    parameter: int
    arguments: list[int]
    result: int


class Program(NamedTuple):
    steps: list[Step]
    constants: list[Port]
    inputs: list[Port]
    output: Port | None
    output_schema: bytes


class Stage:
    def __init__(
        self, source: Source, program: Program, constants: list[Stream], enter: Callable[[int], None]
    ) -> None:
        self._file = source.file
        self._program = program
        self._enter = enter
        self._functions = {each: source.function(each) for each in {step.function for step in program.steps}}
        self._slots: dict[int, Any] = {}
        self._running = {
            position: Running(self._functions[step.function].signature.parameters[step.parameter], self._file)
            for position, step in enumerate(program.steps)
            if step.action in (Action.UPDATE, Action.UPDATE_GROUPS)
        }
        with self._explained():
            self._receive(program.constants, constants)

    def push(self, rows: int, inputs: list[Stream]) -> Stream | None:
        with self._explained():
            self._receive(self._program.inputs, inputs)
            for position, step in enumerate(self._program.steps):
                self._enter(position)
                self._run(position, step, [self._slots[slot] for slot in step.arguments], rows)
            return self._output()

    def finish(self) -> list[States]:
        states = []
        with self._explained():
            for position, running in self._running.items():
                self._enter(position)
                states.append(running.states())
        return states

    def _run(self, position: int, step: Step, arguments: list[Slot], rows: int) -> None:
        function = self._functions[step.function]
        match step.action:
            case Action.CALL:
                self._slots[step.result] = call(function, arguments, rows)
            case Action.MERGE:
                self._slots[step.result] = merge(function.signature.parameters[step.parameter], arguments[0])
            case Action.UPDATE:
                self._running[position].update(arguments, rows)
            case Action.UPDATE_GROUPS:
                self._running[position].update_groups(arguments, rows)

    def _receive(self, ports: Sequence[Port], streams: list[Stream]) -> None:
        for port, stream in zip(ports, streams, strict=True):
            batch = ipc.read(stream)
            self._slots.update(
                {port: batch} if isinstance(port, int) else zip(port, batch.arrays, strict=True)
            )

    def _output(self) -> Stream | None:
        port = self._program.output
        if port is None:
            return None
        if isinstance(port, int):
            table = self._slots[port]
            return ipc.write(ipc.schema_message(tuple(table.fields)), table.rows, table.arrays)
        columns = [self._slots[slot] for slot in port]
        return ipc.write(self._program.output_schema, columns[0].length, columns)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Failure:
            raise
        except BadValue as error:
            raise Failure(error.message, error.row) from None
        except BaseException as error:
            raise Failure(explain(error, self._file)) from None
