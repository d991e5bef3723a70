import pandas


def step() -> str:
    return pandas.__version__
