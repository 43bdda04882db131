from wadi_sdk import node


@node(gpu=True)
def fast(x: float) -> float:
    return x
