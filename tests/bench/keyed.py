"""`keyed`: a z-score and a rolling mean for each customer, memory to memory."""

from collections.abc import Callable
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from features import compare
from measure import ROOT, Setup

MODULE = ROOT / "tests/modules/bench_keyed"
SPEND = pl.col("spend")
POLARS = {
    "spend_z": ((SPEND - SPEND.mean()) / SPEND.std()).over("customer"),
    "recent_spend": SPEND.rolling_mean(7, min_samples=1).over("customer"),
}
SQL = {
    "spend_z": """SELECT (spend - mean) / deviation AS spend_z FROM sales JOIN (
        SELECT customer, avg(spend) AS mean, stddev_samp(spend) AS deviation FROM sales GROUP BY customer
    ) USING (customer) ORDER BY sales.rowid""",
    "recent_spend": """SELECT avg(spend) OVER (PARTITION BY customer ORDER BY rowid ROWS 6 PRECEDING)
        AS recent_spend FROM sales ORDER BY rowid""",
}


def keyed_at(setup: Setup, rows: int, customers: int, output: str) -> None:
    random = np.random.default_rng(0)
    table = pa.table({"spend": random.random(rows), "customer": random.permutation(rows) % customers})
    query = pl.DataFrame(table).lazy().select(POLARS[output].alias(output))
    database = duckdb.connect()
    database.register("arrow_table", table)
    database.execute("CREATE TABLE sales AS SELECT * FROM arrow_table")
    peers: dict[str, Callable[[], Any]] = {
        "Polars, streaming engine": lambda: query.collect(engine="streaming"),
        "Polars, in-memory engine": lambda: query.collect(engine="in-memory"),
        "DuckDB, from its own table": lambda: database.sql(SQL[output]).to_arrow_table(),
    }
    title = f"keyed: {output}, {rows:,} rows, {customers:,} customers"
    compare(setup, title, table, peers, module=MODULE, outputs=[output], tolerance=1e-9)


def keyed(setup: Setup) -> None:
    for output in POLARS:
        for rows, customers in ((1_000, 50), (10_000_000, 1_000), (10_000_000, 1_000_000)):
            keyed_at(setup, rows, customers, output)
