import numpy


def root(x: float) -> float:
    return float(numpy.sqrt(x))
