from wadi_sdk import Window, window


@window(rows=3)
def avg_3wk_spend(spend: Window[float]) -> float:
    """Mean spend over this week and the two before it."""
    return spend.mean()
