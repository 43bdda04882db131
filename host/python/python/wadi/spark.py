"""Computes nodes over a Spark DataFrame."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Unpack

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql.pandas import types
from pyspark.sql.types import StructField, StructType

from ._cluster import Options, Parcel, distribute, pieces
from ._driver import Driver, Outputs
from ._native import BUCKET, Batches

_to_arrow = partial(types.to_arrow_schema, timezone="UTC")
_SIGNED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
}


def with_columns(
    driver: Driver, frame: DataFrame, outputs: Outputs = None, **options: Unpack[Options]
) -> DataFrame:
    """The frame with a column more for each output.

    Folds and checks have run when it returns. The outputs are computed when Spark is asked for them.
    """
    context = frame.sparkSession.sparkContext
    parcel = Parcel.of(driver, context.applicationId, context.broadcast, attrgetter("value"), cloudpickle)
    return distribute(driver, _Operations(parcel), frame, _to_arrow(frame.schema), outputs, options)


def _signed(type: pa.DataType) -> pa.DataType:
    """Spark has no unsigned integers."""
    if pa.types.is_list(type):
        return pa.list_(type.value_field.with_type(_signed(type.value_type)))
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_signed(field.type)) for field in type])
    return _SIGNED.get(type, type)


def _numbered(frame: DataFrame) -> DataFrame:
    """Spark would take a dot or a backtick in a column's name for syntax."""
    return frame.toDF(*map(str, range(len(frame.columns))))


def _has_large_types(frame: DataFrame) -> bool:
    return str(frame.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes")).lower() == "true"


def _result_schema(frame: DataFrame, result: Batches) -> StructType:
    known, before = {field.name: field for field in frame.schema}, _to_arrow(frame.schema)

    def spark_field(field: pa.Field) -> StructField:
        # A column that passes through keeps what Arrow cannot say of it.
        if field.name in known and before.field(field.name).type == field.type:
            return known[field.name]
        return StructField(field.name, types.from_arrow_type(_signed(field.type), prefer_timestamp_ntz=True))

    return StructType(list(map(spark_field, pa.table(result).schema)))


class _Operations:
    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def select(self, frame: DataFrame, columns: list[str]) -> DataFrame:
        return _numbered(frame).select(*(str(frame.columns.index(name)) for name in columns)).toDF(*columns)

    def _runner(self, frame: DataFrame, task: bytes, schema: StructType) -> Callable[[pa.Table], pa.Table]:
        """It takes a piece whose columns are numbered."""
        parcel, names = self.parcel, frame.columns
        wanted = _to_arrow(schema, prefers_large_types=_has_large_types(frame))
        return lambda piece: parcel.run(task, piece.rename_columns(names)).cast(wanted)

    def map(self, frame: DataFrame, task: bytes, result: Batches) -> DataFrame:
        schema = _result_schema(frame, result)
        run = self._runner(frame, task, schema)
        return _numbered(frame).mapInArrow(
            lambda batches: (done for piece in pieces(task, batches) for done in run(piece).to_batches()),
            schema,
        )

    def map_buckets(self, frame: DataFrame, task: bytes, result: Batches) -> DataFrame:
        schema, bucket = _result_schema(frame, result), str(frame.columns.index(BUCKET))
        return _numbered(frame).groupBy(bucket).applyInArrow(self._runner(frame, task, schema), schema)

    def collect(self, frame: DataFrame) -> list[pa.Table]:
        return [frame.toArrow()]
