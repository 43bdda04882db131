def ratio(spend: float, signups) -> float:
    return spend / signups
