def unclosed(x: float -> float:
    return x
