"""`mixed`: 40 nodes over three modules, as the peers would say them, and rows for them."""

import numpy as np
import polars as pl
import pyarrow as pa
from measure import ROOT

MODULES = [ROOT / f"tests/modules/bench_mixed_{part}" for part in ("text", "time", "money")]
OUTPUTS = [
    "market",
    "domain",
    "period",
    "total",
    "net_z",
    "recent_net",
    "recent_units",
    "shelf",
    "loyalty",
    "is_lead",
]


def random_inputs(rows: int) -> pa.Table:
    random = np.random.default_rng(0)

    def pick(*words: str) -> pl.Expr:
        return pl.lit(pl.Series(words).gather(random.integers(len(words), size=rows)))

    def number(low: int, high: int) -> pl.Expr:
        return pl.lit(pl.Series(random.integers(low, high, size=rows)))

    def some(values: pl.Expr) -> pl.Expr:
        return pl.when(number(0, 10) > 0).then(values)

    ordered = number(19_000, 20_000)
    user = pl.concat_str(
        pick("Ann.", " bo", "CY_"), number(0, 1_000_000), pick("@Mail.example", "@firm.example ")
    )
    return pl.select(
        country=pick("de", "DE", "fr", "us", "jp"),
        email=some(user),
        sku=pl.concat_str(pick("BOK-", "TOY-", "MUG-"), number(1_000, 100_000)),
        ordered=ordered.cast(pl.Date),
        joined=(ordered - number(0, 2_000)).cast(pl.Date),
        quantity=some(number(1, 10)),
        price=some(number(100, 10_000) / 100),
        discount=some(number(0, 50) / 100),
    ).to_arrow(compat_level=pl.CompatLevel.oldest())


def polars_query(frame: pl.LazyFrame) -> pl.LazyFrame:
    c, when = pl.col, pl.when
    layers = [
        {
            "country_code": c.country.str.to_uppercase(),
            "clean_email": c.email.str.strip_chars().str.to_lowercase(),
            "category": c.sku.str.head(3),
            "item_number": c.sku.str.slice(4).cast(pl.Int64),
            "tenure_days": (c.ordered - c.joined).dt.total_days(),
            "is_peak": (c.ordered.dt.weekday() >= 6) | (c.ordered.dt.ordinal_day() > 330),
            "period": c.ordered.dt.year().cast(pl.Int64) * 10 + (c.ordered.dt.month() - 1) // 3 + 1,
            "units": c.quantity.fill_null(1),
            "rate": c.discount.fill_null(0.0),
        },
        {
            "domain": c.clean_email.str.split_exact("@", 1).struct[1],
            "market": pl.concat_str(c.country_code, c.category, separator="/"),
            "net": c.units * c.price * (1.0 - c.rate),
            "tax_rate": when(c.country_code != "DE")
            .then(0.0)
            .when(c.category == "BOK")
            .then(0.07)
            .otherwise(0.19),
        },
        {
            "total": c.net
            + c.net * c.tax_rate
            + when(c.net > 50).then(0.0).when(c.is_peak).then(6.9).otherwise(4.9),
            "net_z": (c.net - c.net.mean()) / c.net.std(),
            "recent_net": c.net.rolling_mean(7, min_samples=1),
            "recent_units": c.units.rolling_sum(3, min_samples=1),
            "shelf": (c.item_number + c.clean_email.str.len_bytes().fill_null(0)) % 64,
            "loyalty": when(c.tenure_days < 30).then(0.0).otherwise(c.tenure_days / 365.25) * c.net,
            "is_lead": (~c.domain.str.starts_with("mail")).fill_null(False) & ~c.sku.str.ends_with("9"),
        },
    ]
    for layer in layers:
        frame = frame.with_columns(**layer)
    return frame.select(OUTPUTS)


def sql_query(table: str) -> str:
    """Windows with no ORDER BY stream in the file's order, as Wadi's do."""
    net = "coalesce(quantity, 1) * price * (1.0::DOUBLE - coalesce(discount, 0))"
    return f"""
        WITH a AS (
            SELECT *, upper(country) AS country_code, lower(trim(email)) AS clean_email, sku[:3] AS category,
                ordered - joined AS tenure_days, isodow(ordered) >= 6 OR dayofyear(ordered) > 330 AS is_peak,
                coalesce(quantity, 1) AS units, {net} AS net
            FROM {table}
        ), b AS (SELECT *, split_part(clean_email, '@', 2) AS domain FROM a)
        SELECT country_code || '/' || category AS market, domain,
            year(ordered) * 10 + (month(ordered) - 1) // 3 + 1 AS period,
            net + net * CASE WHEN country_code <> 'DE' THEN 0 WHEN category = 'BOK' THEN 0.07 ELSE 0.19 END
                + CASE WHEN net > 50 THEN 0 WHEN is_peak THEN 6.9 ELSE 4.9 END AS total,
            (net - moments.mean) / moments.deviation AS net_z,
            avg(net) OVER (ROWS 6 PRECEDING) AS recent_net,
            sum(units) OVER (ROWS 2 PRECEDING)::BIGINT AS recent_units,
            (sku[5:]::BIGINT + coalesce(strlen(clean_email), 0)) % 64 AS shelf,
            CASE WHEN tenure_days < 30 THEN 0 ELSE tenure_days / 365.25::DOUBLE END * net AS loyalty,
            coalesce(NOT starts_with(domain, 'mail'), false) AND NOT ends_with(sku, '9') AS is_lead
        FROM b, (SELECT avg({net}) AS mean, stddev_samp({net}) AS deviation FROM {table}) AS moments"""
