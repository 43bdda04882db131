"""The marketing example in Hamilton. Reads the CSV file that is named, and prints CSV."""

import sys

import pandas as pd
from hamilton import driver


def spend_per_signup(spend: pd.Series, signups: pd.Series) -> pd.Series:
    return spend / signups


def avg_3wk_spend(spend: pd.Series) -> pd.Series:
    return spend.rolling(3, min_periods=1).mean()


def spend_mean(spend: pd.Series) -> float:
    return float(spend.mean())


def spend_std_dev(spend: pd.Series) -> float:
    return float(spend.std())


def spend_z(spend: pd.Series, spend_mean: float, spend_std_dev: float) -> pd.Series:
    return (spend - spend_mean) / spend_std_dev


if __name__ == "__main__":
    outputs = ["spend", "signups", "spend_per_signup", "avg_3wk_spend", "spend_z"]
    inputs = dict(pd.read_csv(sys.argv[1]).items())
    results = driver.Builder().with_modules(sys.modules[__name__]).build().execute(outputs, inputs=inputs)
    pd.DataFrame(results).to_csv(sys.stdout, index=False)
