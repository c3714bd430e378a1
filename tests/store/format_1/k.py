def inputs(rng, size: int = 100):
    return rng.random(size)


def reference(x):
    return 2 * x


def cpu(x, way: str = "add"):
    return {"add": lambda: x + x, "multiply": lambda: 2 * x, "wrong": lambda: x}[way]
