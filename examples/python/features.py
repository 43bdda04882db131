from wadi_sdk import Folded, Moments, Window, tag, window


def spend_per_signup(spend: float, signups: float) -> float:
    """Cost of one signup."""
    return spend / signups


@window(rows=3)
def avg_3wk_spend(spend: Window[float]) -> float:
    """Mean spend over this week and the two before it."""
    return spend.mean()


def spend_mean(spend: Folded[Moments]) -> float:
    return spend.mean()


def spend_std_dev(spend: Folded[Moments]) -> float:
    return spend.std_dev()


@tag(owner="growth")
def spend_z(spend: float, spend_mean: float, spend_std_dev: float) -> float:
    """How unusual this week's spend is, in standard deviations."""
    return (spend - spend_mean) / spend_std_dev
