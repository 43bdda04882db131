"""Writes random rows to the Parquet file that is named, and prints what Polars makes of them as JSON."""

import datetime
import json
import random
import sys
from typing import Literal

import polars as pl

ROWS = 3000


def random_rows() -> pl.DataFrame:
    draw = random.Random(1)
    start = datetime.datetime(2024, 1, 1)

    def sometimes_null(values: list[object]) -> list[object]:
        return [None if draw.random() < 0.1 else value for value in values]

    # No two rows share a time: Polars gives a row the later rows of its own instant, and Wadi does not.
    times = [start + datetime.timedelta(minutes=minute) for minute in draw.sample(range(200_000), ROWS)]
    return pl.DataFrame(
        {
            "spend": sometimes_null([draw.uniform(-50, 100) for _ in range(ROWS)]),
            "customer": sometimes_null([f"c{draw.randrange(40)}" for _ in range(ROWS)]),
            "store": sometimes_null([draw.randrange(5) for _ in range(ROWS)]),
            "is_train": sometimes_null([draw.random() < 0.7 for _ in range(ROWS)]),
            "day": times,
            "seen": sorted(times),
        }
    )


def features() -> dict[str, pl.Expr]:
    spend = pl.col("spend")

    def rolling(values: pl.Expr, rows: int, least: int = 1) -> pl.Expr:
        return values.rolling_mean(rows, min_samples=least)

    def recent(order: str, period: str, closed: Literal["right", "none"]) -> pl.Expr:
        sums = pl.when(spend.count() > 0).then(spend.sum())
        return sums.rolling(order, period=period, closed=closed)

    return {
        "by_rows": rolling(spend, 5).over("customer"),
        "at_least": rolling(spend, 4, least=3).over("customer", "store"),
        "without_this": rolling(spend.shift(1), 3).over("store"),
        "lagged": spend.shift(2).over("customer"),
        "in_order": rolling(spend, 3).over("customer", order_by="day"),
        "no_key": rolling(spend, 300),
        "weekly_spend": recent("day", "7d", "right").over("customer", order_by="day"),
        "before_today": recent("seen", "3d", "none").over("customer"),
        "customer_mean": spend.mean().over("customer"),
        "spend_z": ((spend - spend.mean()) / spend.std()).over("customer"),
        "train_mean": spend.filter("is_train").mean(),
        "store_train_mean": spend.filter("is_train").mean().over("store"),
    }


if __name__ == "__main__":
    rows = random_rows()
    rows.write_parquet(sys.argv[1])
    results = {name: rows.select(feature).to_series().to_list() for name, feature in features().items()}
    json.dump(results, sys.stdout, allow_nan=False)
