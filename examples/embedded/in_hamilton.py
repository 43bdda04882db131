"""A Wadi driver as one step of a Hamilton program. Run it after `pip install apache-hamilton`."""

import sys
from pathlib import Path

import pandas as pd
import wadi
from hamilton import driver

MARKETING = Path(__file__).resolve().parents[1] / "marketing"


def weeks(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path)
    return frame.set_axis(pd.date_range("2024-01-01", periods=len(frame), freq="7D"))


def features(weeks: pd.DataFrame, sandboxed: wadi.Driver) -> pd.DataFrame:
    """The result has the index of `weeks`, so the rest of the program can align on it."""
    return sandboxed.execute(["spend_per_signup", "spend_z"], data=weeks, into="pandas")


def best_week(features: pd.DataFrame) -> str:
    return f"{features['spend_per_signup'].idxmin():%Y-%m-%d}"


if __name__ == "__main__":
    inputs = {
        "path": MARKETING / "data/marketing.csv",
        "sandboxed": wadi.Builder().with_modules(MARKETING / "modules/features").build(),
    }
    print(driver.Builder().with_modules(sys.modules[__name__]).build().execute(["best_week"], inputs=inputs))
