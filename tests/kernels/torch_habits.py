"""One computation in the ways of PyTorch."""

import numpy as np
import torch

from kernelsweep import Run


def inputs(rng, size: int = 2**25):
    return rng.random(size, dtype=np.float32)


def reference(x):
    return 2 * x


def cuda(host, habit: str = "out"):
    x = torch.tensor(host, device="cuda")
    out, own = torch.empty_like(x), torch.cuda.Stream()

    def on_own_stream():
        with torch.cuda.stream(own):
            return torch.mul(x, 2, out=out)

    narrow, learned, two = x.bfloat16(), x.clone().requires_grad_(), 2 * torch.eye(64, device="cuda")
    return {
        "out": lambda: torch.mul(x, 2, out=out),
        "allocates": lambda: 2 * x,
        "in_place": Run(lambda: out.mul_(2), reset=lambda: out.copy_(x)),
        "synchronises": lambda: (2 * x, torch.cuda.synchronize())[0],
        "own_stream": on_own_stream,
        "bfloat16": lambda: 2 * narrow,
        "gradient": lambda: 2 * learned,
        "product": lambda: (x.view(-1, 64) @ two).view(-1),
        "writes_nothing": lambda: torch.empty_like(x),
    }[habit]
