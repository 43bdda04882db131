"""The `interpreter` world of `wit/module.wit`: all that knows the bindings that componentize-py makes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from componentize_py_types import Err
from wadi_sdk._arrow.types import Kind, Type
from wadi_sdk._runtime import ambient, console, library
from wadi_sdk._runtime.errors import Failure
from wadi_sdk._runtime.folding import States
from wadi_sdk._runtime.signature import Parameter
from wadi_sdk._runtime.source import Function, Source
from wadi_sdk._runtime.stage import Action, Program, Stage, Step, Stream
from wadi_sdk._values.types import spell
from wit_world.imports import descriptor, host, payload, stage
from wit_world.imports.ambient import entropy

_stage: Stage


class Nodes:
    def describe(self) -> list[Any]:
        accumulators: dict[object, int] = {}
        with _aborting():
            return [_function(*each, accumulators) for each in Source(*payload.read()).describe()]

    def open(self, program: Any, constants: list[Stream]) -> None:
        global _stage
        with _aborting():
            _stage = Stage(Source(*payload.read()), _program(program), constants, host.enter)

    def push(self, rows: int, inputs: list[Stream]) -> None:
        with _failing():
            if output := _stage.push(rows, inputs):
                host.emit(output)

    def finish(self) -> list[States]:
        with _failing():
            return _stage.finish()


@contextmanager
def _aborting() -> Iterator[None]:
    """For a call that cannot return a failure."""
    try:
        yield
    except Failure as failure:
        _flush()
        host.abort(_unicode(failure.message), "")
        os.abort()
    _flush()


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise Err(stage.Failure(_unicode(failure.message), failure.row)) from None
    finally:
        _flush()


def _unicode(text: str) -> str:
    """A lone surrogate would trap in the bindings."""
    return text.encode(errors="backslashreplace").decode()


def _program(program: Any) -> Program:
    slots = iter(program.arguments)
    steps = [
        Step(
            Action[step.action.name],
            step.function,
            step.parameter,
            [*islice(slots, step.arguments)],
            step.result,
        )
        for step in program.steps
    ]
    constants, inputs = ([port.value for port in ports] for ports in (program.constants, program.inputs))
    return Program(steps, constants, inputs, program.output and program.output.value, program.output_schema)


def _case(variant: str, case: str, *content: Any) -> Any:
    return getattr(descriptor, f"{variant}_{case.capitalize()}")(*content)


def _function(function: Function, attributes: str, accumulators: dict[object, int]) -> Any:
    signature = function.signature
    parameters = [descriptor.Parameter(each.name, _view(each, accumulators)) for each in signature.parameters]
    columns = [descriptor.Field(name, _parts(type)) for name, type in function.columns.items()]
    content = [] if signature.form == "saved" else [_parts(signature.result) if signature.result else columns]
    returns, location = _case("Returns", signature.form, *content), f"{function.file}:{function.line}"
    return descriptor.Function(
        function.name, _unicode(function.doc), location, parameters, returns, attributes
    )


def _view(parameter: Parameter, accumulators: dict[object, int]) -> Any:
    types = [_parts(type) for type in parameter.types]
    if parameter.view != "folded":
        return _case("View", parameter.view, *types)
    number = accumulators.setdefault((parameter.accumulator, parameter.types), len(accumulators))
    return descriptor.View_Folded(descriptor.Fold(number, types))


def _parts(type: Type) -> list[Any]:
    match type.kind:
        case Kind.DECIMAL:
            first = descriptor.TypePart_Decimal(type.scale)
        case Kind.LIST:
            first = descriptor.TypePart_List()
        case Kind.STRUCT:
            first = descriptor.TypePart_Record([field.name for field in type.fields])
        case _:
            first = _case("TypePart", spell(type))
    return [first, *(part for field in type.fields for part in _parts(field.type))]


# What follows runs once, in the build. Each instance starts from the memory that it leaves.
ambient.fix_stamps()
ambient.draw_from(entropy)
library.seal()
_flush = console.connect(lambda level, message: host.log(host.Level[level], _unicode(message)))
