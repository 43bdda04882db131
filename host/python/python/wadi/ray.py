"""Computes nodes over a Ray Dataset, and runs a fan-out's items as Ray tasks."""

from collections.abc import Iterable
from typing import Any, Unpack

import pyarrow as pa
import ray
from ray.data import Dataset

from . import _native
from ._cluster import Options, Parcel, distribute
from ._driver import Driver, Outputs, Supplies
from ._errors import WadiError, error
from ._native import BUCKET, Batches


def with_columns(
    driver: Driver, dataset: Dataset, outputs: Outputs = None, **options: Unpack[Options]
) -> Dataset:
    """The dataset with a column more for each output.

    Folds and checks have run when it returns. The outputs are computed when Ray is asked for them.
    """
    schema = dataset.schema()
    if schema is not None and not isinstance(schema.base_schema, pa.Schema):
        # pandas blocks do not know their Arrow types.
        schema = dataset.map_batches(lambda block: block, batch_size=None, batch_format="pyarrow").schema()
    if schema is None:
        raise error("Request", "the dataset has no rows, so Ray does not know its columns")
    return distribute(driver, _Operations(_parcel(driver)), dataset, schema.base_schema, outputs, options)


def execute(
    driver: Driver,
    outputs: Outputs = None,
    *,
    task_options: dict[str, Any] | None = None,
    **supplies: Unpack[Supplies],
) -> dict[str, Any]:
    """As `Driver.execute`, with each item of a fan-out as a Ray task that has these options."""
    parcel, remote = _parcel(driver), _run.options(**task_options or {})

    def run_each(task: bytes, items: list[Batches]) -> list[pa.Table]:
        shared = ray.put(task)
        running = [remote.remote(parcel, shared, pa.table(item)) for item in items]
        try:
            done: list[pa.Table] = ray.get(running)
        except BaseException as failure:
            for each in running:
                ray.cancel(each)
            cause = getattr(failure, "cause", None)
            raise cause if isinstance(cause, WadiError) else failure from None
        return done

    request, wanted = driver._request(supplies), driver._outputs(outputs)
    return driver._values(_native.Task.scatter(driver._own, request, wanted, run_each))


@ray.remote
def _run(parcel: Parcel, task: bytes, item: pa.Table) -> pa.Table:
    return parcel.run(task, item)


def _fetch(handle: Any) -> bytes:
    blob: bytes = ray.get(handle)
    return blob


def _parcel(driver: Driver) -> Parcel:
    if not ray.is_initialized():
        ray.init()
    context = ray.get_runtime_context()
    # Jobs are numbered afresh in each cluster.
    return Parcel.of(driver, context.get_node_id() + context.get_job_id(), ray.put, _fetch, ray.cloudpickle)


class _Operations:
    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel

    def _wadi_task(self, task: bytes) -> Any:
        parcel = self.parcel

        def wadi_task(piece: pa.Table) -> pa.Table:
            return parcel.run(task, piece)

        return wadi_task

    def select(self, dataset: Dataset, columns: list[str]) -> Dataset:
        return dataset.select_columns(columns)

    def map(self, dataset: Dataset, task: bytes, _result: Batches) -> Dataset:
        return dataset.map_batches(
            self._wadi_task(task), batch_size=None, batch_format="pyarrow", zero_copy_batch=True
        )

    def map_buckets(self, dataset: Dataset, task: bytes, _result: Batches) -> Dataset:
        return dataset.groupby(BUCKET).map_groups(self._wadi_task(task), batch_format="pyarrow")

    def collect(self, dataset: Dataset) -> Iterable[pa.Table]:
        # The caller's dataset shares these.
        options = dataset.context.execution_options
        was_ordered, options.preserve_order = options.preserve_order, True
        try:
            yield from dataset.iter_batches(batch_size=None, batch_format="pyarrow")
        finally:
            options.preserve_order = was_ordered
